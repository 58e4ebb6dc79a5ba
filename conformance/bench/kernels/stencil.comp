layout(binding = 0) readonly buffer From { float from[]; };
layout(binding = 1) writeonly buffer To { float to[]; };
layout(push_constant) uniform Scalars { uint side; };

void main() {
    uint x = gl_GlobalInvocationID.x, y = gl_GlobalInvocationID.y, i = y * side + x;
    if (x == 0 || y == 0 || x == side - 1 || y == side - 1)
        to[i] = from[i];
    else
        to[i] = 0.25 * (from[i - side] + from[i - 1] + from[i + 1] + from[i + side]);
}
