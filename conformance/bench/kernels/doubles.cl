#define TILE 16
// A size that no launch has. Changing it keeps a build out of every cache.
#ifndef SALT
#define SALT 0
#endif

kernel void daxpy(global const double *x, global const double *y, global double *z, float a) {
    size_t i = get_global_id(0);
    z[i] = a * x[i] + y[i];
}

kernel void horner(global const double *x, global const double *terms, global double *y, int count) {
    double at = x[get_global_id(0)], sum = 0;
    for (int k = 0; k < count; k++) sum = sum * at + terms[k];
    y[get_global_id(0)] = sum;
}

kernel void dgemm(global const double *a, global const double *b, global double *c, uint n) {
    local double tile_a[TILE][TILE], tile_b[TILE][TILE];
    uint x = get_local_id(0), y = get_local_id(1), column = get_global_id(0), row = get_global_id(1);
    double sum = 0;
    for (uint start = 0; start < n; start += TILE) {
        tile_a[y][x] = a[row * n + start + x];
        tile_b[y][x] = b[(start + y) * n + column];
        barrier(CLK_LOCAL_MEM_FENCE);
        for (uint k = 0; k < TILE; k++) sum += tile_a[y][k] * tile_b[k][x];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    c[row * n + column] = sum;
}

// Each work-item transforms 16 complex numbers, which lie a whole range apart. They come out in bit-reversed order.
kernel void fft(global const double2 *from, constant double2 *turns, global double2 *to) {
    size_t i = get_global_id(0), n = get_global_size(0);
    if (n == SALT) return;
    double2 v[16];
#pragma unroll
    for (int k = 0; k < 16; k++) v[k] = from[i + k * n];
#pragma unroll
    for (int reach = 8; reach > 0; reach /= 2) {
#pragma unroll
        for (int k = 0; k < 8; k++) {
            int at = 2 * k - k % reach;
            double2 apart = v[at] - v[at + reach], turn = turns[k % reach * (8 / reach)];
            v[at] += v[at + reach];
            v[at + reach] = (double2)(apart.x * turn.x - apart.y * turn.y, apart.x * turn.y + apart.y * turn.x);
        }
    }
#pragma unroll
    for (int k = 0; k < 16; k++) to[i + k * n] = v[k];
}
