// SALT reaches the generated code, so a new value misses every cache, the Vulkan driver's included.
kernel void smooth(global const float *in, global float *out, uint last) {
    int i = get_global_id(0);
    float sum = 0;
    for (int k = -2; k <= 2; k++) sum += in[clamp(i + k, 0, (int)last)];
    out[i] = sqrt(sum) + SALT;
}
