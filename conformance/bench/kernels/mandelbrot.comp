layout(binding = 0) writeonly buffer Steps { uint steps[]; };
layout(push_constant) uniform Scalars { uint width; float pitch; uint limit; };

void main() {
    uint column = gl_GlobalInvocationID.x, row = gl_GlobalInvocationID.y, step = 0;
    float cx = column * pitch - 2.0, cy = row * pitch - 1.5, x = 0, y = 0;
    while (step < limit && x * x + y * y <= 4.0) {
        float next = x * x - y * y + cx;
        y = 2.0 * x * y + cy;
        x = next;
        step++;
    }
    steps[row * width + column] = step;
}
