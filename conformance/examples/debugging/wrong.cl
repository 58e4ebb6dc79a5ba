float weight(float difference) { return pow(M_E, -0.5 * difference * difference); }

kernel void blur(global const float *in, global float *out, int n, float sigma) {
    local float tile[64 + 2];
    int g = get_global_id(0), i = get_local_id(0) + 1;
    tile[i] = in[g];
    if (i == 1) tile[0] = in[g - 1];
    if (i == 64) tile[65] = in[g + 1];
    float left = tile[i - 1], own = tile[i], right = tile[i + 1];
    float a = weight((left - own) / sigma), b = weight((right - own) / sigma);
    out[g] = (own + a * left + b * right) / (1 + a + b);
}
