// Single-precision functions that trade accuracy for speed: native_*, half_*, and those of -cl-fast-relaxed-math.

float __native_sin_f32(float x) { return __ir_sin_f32(x); }
float __native_cos_f32(float x) { return __ir_cos_f32(x); }
float __native_tan_f32(float x) { return __ir_sin_f32(x) / __ir_cos_f32(x); }
float __native_exp_f32(float x) { return __ir_exp2_f32(x * LOG2_E); }
float __native_exp2_f32(float x) { return __ir_exp2_f32(x); }
float __native_exp10_f32(float x) { return __ir_exp2_f32(x * LOG2_10); }
float __native_log_f32(float x) { return __ir_log2_f32(x) * LN_2; }
float __native_log2_f32(float x) { return __ir_log2_f32(x); }
float __native_log10_f32(float x) { return __ir_log2_f32(x) * (LOG10_2_HEAD + LOG10_2_TAIL); }
float __native_powr_f32(float x, float y) { return __ir_exp2_f32(y * __ir_log2_f32(x)); }
float __native_divide_f32(float x, float y) { return x / y; }
float __native_recip_f32(float x) { return 1 / x; }
float __native_sqrt_f32(float x) { return __ir_sqrt_f32(x); }
float __native_rsqrt_f32(float x) { return __ir_rsqrt_f32(x); }

// These owe every special value, and a relative bound near zeros, and Vulkan's instructions promise neither. A close
// `Exp2` has been seen to give both.
float __half_sin_f32(float x) { return __sin_f32(x); }
float __half_cos_f32(float x) { return __cos_f32(x); }
float __half_tan_f32(float x) { return __tan_f32(x); }
float __half_exp_f32(float x) { return __target_close_exp2() ? __native_exp_f32(x) : __exp_f32(x); }
float __half_exp2_f32(float x) { return __exp2_f32(x); }
float __half_exp10_f32(float x) { return __target_close_exp2() ? __native_exp10_f32(x) : __exp10_f32(x); }
float __half_log_f32(float x) { return __log_f32(x); }
float __half_log2_f32(float x) { return __log2_f32(x); }
float __half_log10_f32(float x) { return __log10_f32(x); }
float __half_powr_f32(float x, float y) { return __powr_f32(x, y); }
float __half_divide_f32(float x, float y) { return __divide_f32(x, y); }
float __half_recip_f32(float x) { return __divide_f32(1, x); }
float __half_sqrt_f32(float x) { return __sqrt_f32(x); }
float __half_rsqrt_f32(float x) { return __rsqrt_f32(x); }

// For these, OpenCL's relaxed bounds are Vulkan's. They are for exp and exp2 too, but lavapipe misses them.
float __relaxed_sin_f32(float x) { return __native_sin_f32(x); }
float __relaxed_cos_f32(float x) { return __native_cos_f32(x); }
float __relaxed_tan_f32(float x) { return __native_tan_f32(x); }
float __relaxed_exp10_f32(float x) { return __native_exp10_f32(x); }
float __relaxed_divide_f32(float x, float y) { return x / y; }

// sinpi and cospi have no relaxed form: their bound is that of sin, which leaves no room for rounding a product with pi.

// Close instructions are well within the bounds for these.
#define HAS_POWERS (__target_close_exp2() & __target_close_log2())

float __relaxed_exp_f32(float x) { return __target_close_exp2() ? __native_exp_f32(x) : __exp_f32(x); }
float __relaxed_exp2_f32(float x) { return __target_close_exp2() ? __native_exp2_f32(x) : __exp2_f32(x); }

float __relaxed_cosh_f32(float x) {
    if (!__target_close_exp2())
        return __cosh_f32(x);
    return __ir_exp2_f32(mul_add(x, LOG2_E, -1.0f)) + __ir_exp2_f32(mul_add(x, -LOG2_E, -1.0f));
}

float __relaxed_powr_f32(float x, float y) { return HAS_POWERS ? __native_powr_f32(x, y) : __powr_f32(x, y); }

float __relaxed_pow_f32(float x, float y) {
    if (!HAS_POWERS)
        return __pow_f32(x, y);
    // From 2^24 every exponent is even. A zero one is kept apart, since programs count on it whatever the base.
    uint is_odd = (int)__ir_fmin_f32(__ir_fabs_f32(y), 0x1p24f);
    float magnitude = y == 0 ? 1 : __native_powr_f32(__ir_fabs_f32(x), y);
    return as_float(as_uint(magnitude) | (as_uint(x) & is_odd << 31));
}

float __relaxed_pown_f32(float x, int n) { return HAS_POWERS ? __relaxed_pow_f32(x, n) : __pown_f32(x, n); }

#undef HAS_POWERS

// A device that keeps denormals may still misread them here.
float __relaxed_log2_f32(float x) {
    bool tiny = __target_denormals32() & !__target_tight_log2() & (x < 0x1p-126f);
    float logarithm = __ir_log2_f32(tiny ? x * 0x1p24f : x);
    return tiny ? logarithm - 24 : logarithm;
}

// Scaling the binary logarithm would also scale its error, beyond the bound.
float __relaxed_log_f32(float x) {
    bool tiny = __target_denormals32() & !__target_tight_log2() & (x < 0x1p-126f);
    float logarithm = __ir_log_f32(tiny ? x * 0x1p24f : x);
    return tiny ? logarithm - 24 * LN_2 : logarithm;
}

float __relaxed_sincos_f32(float x, float *cosine) {
    *cosine = __native_cos_f32(x);
    return __native_sin_f32(x);
}

// The option also promises that there is no NaN.
float __relaxed_fmin_f32(float x, float y) { return __ir_fmin_f32(x, y); }
float __relaxed_fmax_f32(float x, float y) { return __ir_fmax_f32(x, y); }
float __relaxed_fclamp_f32(float x, float low, float high) { return __ir_fmin_f32(__ir_fmax_f32(x, low), high); }
