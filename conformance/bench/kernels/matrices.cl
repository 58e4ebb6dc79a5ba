#define TILE 16
#define GROUP 64

kernel void transpose(global const float *from, global float *to, uint n) {
    local float tile[TILE][TILE + 1];
    uint x = get_local_id(0), y = get_local_id(1);
    tile[y][x] = from[get_global_id(1) * n + get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    to[(get_group_id(0) * TILE + y) * n + get_group_id(1) * TILE + x] = tile[x][y];
}

// A work-item for each row.
kernel void gemv_rows(global const float *a, global const float *x, global float *y, int n) {
    int row = get_global_id(0);
    float sum = 0;
    for (int k = 0; k < n; k++) sum += a[row * n + k] * x[k];
    y[row] = sum;
}

// A work-group for each row.
kernel void gemv_groups(global const float *a, global const float *x, global float *y, int n) {
    local float partial[GROUP];
    int row = get_group_id(0), lane = get_local_id(0);
    float sum = 0;
    for (int k = lane; k < n; k += GROUP) sum += a[row * n + k] * x[k];
    partial[lane] = sum;
    for (int live = get_local_size(0) / 2; live > 0; live >>= 1) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (lane < live) partial[lane] += partial[lane + live];
    }
    if (lane == 0) y[row] = partial[0];
}

kernel void matmul(global const float *a, global const float *b, global float *c, int n) {
    int column = get_global_id(0), row = get_global_id(1);
    if (column >= n || row >= n) return;
    float sum = 0;
    for (int k = 0; k < n; k++) sum += a[row * n + k] * b[k * n + column];
    c[row * n + column] = sum;
}

kernel void fir(global const float *signal, global const float *taps, global float *filtered, int count) {
    int i = get_global_id(0);
    float sum = 0;
    for (int k = 0; k < count; k++) sum += signal[i + k] * taps[k];
    filtered[i] = sum;
}
