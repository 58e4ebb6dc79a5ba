// Sixteen kernels of a middling size, which differ so that no compiler can share their code.
#define KERNEL(n) \
    kernel void mix##n(global const float *in, global float *out) { \
        float x = in[get_global_id(0)], sum = n + SALT; \
        for (int k = 0; k < 8; k++) sum += sin(x * (k + n)) * exp(x - 1) + pow(x + 1, k / 8.0f); \
        out[n * get_global_size(0) + get_global_id(0)] = sum; \
    }

KERNEL(0) KERNEL(1) KERNEL(2) KERNEL(3) KERNEL(4) KERNEL(5) KERNEL(6) KERNEL(7)
KERNEL(8) KERNEL(9) KERNEL(10) KERNEL(11) KERNEL(12) KERNEL(13) KERNEL(14) KERNEL(15)
