// Without fused multiply-adds, every rounding is the host's and the two pictures are equal.
#pragma OPENCL FP_CONTRACT OFF

kernel void count_steps(float2 corner, float pitch, uint limit, global uint *steps) {
    float2 c = corner + pitch * (float2)(get_global_id(0), get_global_id(1)), z = 0;
    uint step = 0;
    while (step < limit && z.x * z.x + z.y * z.y <= 4) {
        z = (float2)(z.x * z.x - z.y * z.y, 2 * z.x * z.y) + c;
        step++;
    }
    steps[get_global_id(1) * get_global_size(0) + get_global_id(0)] = step;
}
