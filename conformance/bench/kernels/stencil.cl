// One step of Jacobi's method. The border keeps its values.
kernel void stencil(global const float *from, global float *to, uint side) {
    uint x = get_global_id(0), y = get_global_id(1), i = y * side + x;
    if (x == 0 || y == 0 || x == side - 1 || y == side - 1)
        to[i] = from[i];
    else
        to[i] = 0.25f * (from[i - side] + from[i - 1] + from[i + 1] + from[i + side]);
}
