// A matrix of compressed rows times a vector.
kernel void sparse(global const uint *starts, global const uint *columns, global const float *entries,
                   global const float *x, global float *y) {
    size_t row = get_global_id(0);
    float sum = 0;
    for (uint k = starts[row], end = starts[row + 1]; k < end; k++) sum += entries[k] * x[columns[k]];
    y[row] = sum;
}
