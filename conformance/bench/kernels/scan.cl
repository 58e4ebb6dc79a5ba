#define GROUP 256

// Hillis and Steele's inclusive scan of each group's values.
kernel void scan(global const uint *values, global uint *sums) {
    local uint partial[2][GROUP];
    uint lane = get_local_id(0), side = 0;
    partial[side][lane] = values[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint reach = 1; reach < GROUP; reach *= 2) {
        uint sum = partial[side][lane];
        if (lane >= reach) sum += partial[side][lane - reach];
        side ^= 1;
        partial[side][lane] = sum;
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    sums[get_global_id(0)] = partial[side][lane];
}
