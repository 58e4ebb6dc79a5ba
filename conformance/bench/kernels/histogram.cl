#define BINS 256

// Each group, of one work-item for each bin, counts the low bytes of its share and adds that to the totals.
kernel void histogram(global const uint *values, global uint *totals, uint count) {
    local uint bins[BINS];
    uint lane = get_local_id(0);
    bins[lane] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint i = get_global_id(0); i < count; i += get_global_size(0)) atomic_inc(&bins[values[i] % BINS]);
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_add(&totals[lane], bins[lane]);
}
