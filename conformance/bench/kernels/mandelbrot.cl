kernel void mandelbrot(global uint *steps, uint width, float pitch, uint limit) {
    uint column = get_global_id(0), row = get_global_id(1), step = 0;
    float cx = column * pitch - 2.0f, cy = row * pitch - 1.5f, x = 0, y = 0;
    while (step < limit && x * x + y * y <= 4.0f) {
        float next = x * x - y * y + cx;
        y = 2.0f * x * y + cy;
        x = next;
        step++;
    }
    steps[row * width + column] = step;
}
