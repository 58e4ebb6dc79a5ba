#define GROUP 256

kernel void reduction(global const float *values, global float *sums) {
    local float partial[GROUP];
    uint lane = get_local_id(0);
    partial[lane] = values[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint live = GROUP / 2; live > 0; live /= 2) {
        if (lane < live) partial[lane] += partial[lane + live];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (lane == 0) sums[get_group_id(0)] = partial[0];
}
