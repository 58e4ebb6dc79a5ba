// What the device does where Vulkan leaves it open. src/probe.rs launches this and reads the results.

HELPER uint next_state(uint state) { return state * 1664525u + 1013904223u; }

// The bits of what `ARITHMETIC` finds. src/probe.rs has the same.
enum {
    FUSES = 1,
    ROUNDS_TO_EVEN = 2,
    MERGES_CONVERSIONS = 4,
    MERGES_ARITHMETIC = 8,
    // The operations from which the library would get wrong results if only some kept denormals.
    SUM_KEEPS = 0x10,
    PRODUCT_KEEPS = 0x20,
    FMA_KEEPS = 0x40,
    COMPARISON_KEEPS = 0x80,
    OTHERS_KEEP = 0x100,
    HAS_RUN = 0x200,
};

HELPER bool converts_to_even(half type, uint zero) {
    // A compiler may have a quicker instruction for two at once.
    half2 both = (half2)((half)as_float(0x3f801800 + zero), (half)as_float(0x3f803000 + zero));
    return (as_uint(both) ^ zero) == 0x3c023c01;
}

HELPER bool converts_to_even(float type, uint zero) {
    bool from_integer = as_uint((float)(int)(0x1000003 + zero)) == 0x4b800002;
    return from_integer & (!__target_fp64() || as_uint((float)as_double(0x3ff0000030000000ul + zero)) == 0x3f800002);
}

HELPER bool converts_to_even(double type, uint zero) { return as_ulong((double)(long)(0x20000000000003ul + zero)) == 0x4340000000000002ul; }

HELPER bool skips_rounding(half type, uint zero) { return (float)(half)as_float(0x3f800001 + zero) != 1.0f; }
HELPER bool skips_rounding(float type, uint zero) { return (int)(float)(int)(0x1000001 + zero) != 0x1000000; }
HELPER bool skips_rounding(double type, uint zero) { return (double)(float)as_double(0x3ff0000000000001ul + zero) != 1.0; }

// `DenormPreserve` does not bind a division or a root, and the library uses both on floats as they are. The least and
// the greatest of doubles are left to `__measure`.
HELPER bool own_operations_keep(half tiny, half two) { return (as_uint((float)tiny) != 0) & (as_ushort(__ir_fmin_f16(tiny, two)) != 0); }
HELPER bool own_operations_keep(double tiny, double two) { return true; }

HELPER bool own_operations_keep(float tiny, float two) {
    return (as_uint(tiny / two) != 0) & (__ir_rsqrt_f32(tiny) < 0x1p100f) & (as_uint(__ir_fmin_f32(tiny, two)) != 0);
}

#define ARITHMETIC(T, U, as_real, as_bits, fraction_bits, bias)                                                     \
    HELPER uint arithmetic_##T(uint zero) {                                                                         \
        const U ONE = (U)bias << fraction_bits, STEP = (U)1 << fraction_bits, EPS = ONE - fraction_bits * STEP;     \
        T one = as_real((U)(ONE + zero)), above = as_real((U)(ONE + 1 + zero)), below = as_real((U)(ONE - 2 + zero)); \
        T two = as_real((U)(ONE + STEP + zero)), one_half = as_real((U)(ONE - STEP + zero));                        \
        T half_ulp = as_real((U)(EPS - STEP + zero)), tiny = as_real((U)(0x100 + zero)), nought = as_real((U)zero); \
        bool is_even = (as_bits(one + half_ulp) == ONE) & (as_bits(above + half_ulp) == ONE + 2) &                  \
                       (as_bits(above * (one + one_half)) == ONE + STEP / 2 + 2) &                                  \
                       (as_bits(__ir_fma_##T(above, one, half_ulp)) == ONE + 2) & converts_to_even(one, zero);      \
        bool others_keep = (as_bits(__ir_fabs_##T(-tiny)) == 0x100) &                                            \
                           (__ir_floor_##T(-tiny) == -one) & (__ir_ceil_##T(tiny) == one) & own_operations_keep(tiny, two); \
        /* (1 + e)(1 - e) - 1 is -e^2 if the product is not rounded, and 0 if it is. */                             \
        return (__ir_fma_##T(above, below, -one) != nought) * FUSES | is_even * ROUNDS_TO_EVEN |                    \
               skips_rounding(one, zero) * MERGES_CONVERSIONS |                                                     \
               (((above * below - one < nought) | (two + half_ulp - two != nought)) & is_even) * MERGES_ARITHMETIC | \
               (as_bits(tiny + tiny) == 0x200) * SUM_KEEPS | (as_bits(tiny * one_half) == 0x80) * PRODUCT_KEEPS |   \
               (as_bits(__ir_fma_##T(tiny, one_half, tiny)) == 0x180) * FMA_KEEPS | (nought < tiny) * COMPARISON_KEEPS | \
               others_keep * OTHERS_KEEP | HAS_RUN;                                                                 \
    }
ARITHMETIC(f16, ushort, as_half, as_ushort, 10, 15)
ARITHMETIC(f32, uint, as_float, as_uint, 23, 127)
ARITHMETIC(f64, ulong, as_double, as_ulong, 52, 1023)
#undef ARITHMETIC

// Each type is tried with operands that are the same in all lanes and with some that may not be, since a GPU has other
// units for those. `zero` is unknown to the driver, so that it folds nothing. A shader declares modes for the types
// that it has, so `widths` leaves some out.
void __probe_arithmetic(global uint *results, uint zero, uint widths) {
    uint lane = get_local_id(0), varying = zero & lane;
    results += lane;
    if (widths & 16 && __target_fp16())
        results[0] = arithmetic_f16(zero), results[2] = arithmetic_f16(varying);
    results[4] = arithmetic_f32(zero), results[6] = arithmetic_f32(varying);
    if (widths & 64 && __target_fp64())
        results[8] = arithmetic_f64(zero), results[10] = arithmetic_f64(varying);
}

void __probe_loops(global ulong *results, uint zero, uint divisions, uint iterations) {
    // The divisors lie at the top of the range, where a reciprocal underflows.
    uint state = 1 + zero;
    ulong single_digest = 0, double_digest = 0;
    for (uint i = 0; i < divisions; i += 1 + zero) {
        float a = as_float(0x7e000000u | (state = next_state(state)) >> 8);
        float b = as_float(0x7e000000u | (state = next_state(state)) >> 8);
        single_digest += (ulong)as_uint(a / b) + as_uint(__ir_sqrt_f32(a));
        if (__target_fp64()) double_digest += as_ulong((double)a / (double)b) + as_ulong(__ir_sqrt_f64(a));
    }
    results[0] = single_digest;
    results[1] = double_digest;

    state = 1;
    for (uint i = 0; i < iterations; i += 1 + zero) state = next_state(state);
    results[2] = state;
}

// The last shader measures instructions against the portable code, so it is built knowing only the results above.
// Each test takes 24 bits, which reach every significand, and is run on as many of them as it needs.

// The errors, in ulp, that count as tight and as close. A close instruction fits OpenCL's bound of 3, with room for what
// the library computes around it.
#define TIGHT_ULP 1.03f
#define CLOSE_ULP 2.25f

// A NaN matches any other.
HELPER bool is_same(float a, float b) { return as_uint(a) == as_uint(b) | is_nan(a) & is_nan(b); }
HELPER bool is_same(double a, double b) { return as_ulong(a) == as_ulong(b) | is_nan(a) & is_nan(b); }

HELPER uint scrambled(uint bits) { return next_state(bits ^ bits << 13) * 0x9e3779b9u ^ bits; }

// One of the values at the edges, with either sign.
HELPER float special_single(uint bits) {
    uint kind = bits >> 1 & 7;
    uint magnitude = kind < 2 ? 0 : kind < 4 ? 0x7f800000 : kind == 4 ? 0x7fc00000 : kind == 5 ? 0x7f800001 : 0x7f7fffff;
    return as_float(magnitude | bits << 31);
}

// Any float that the device computes with, and often a special or a tiny one.
HELPER float any_single(uint bits) {
    uint random = scrambled(bits), kind = random >> 8 & 7;
    float x = kind == 0 ? special_single(random >> 12) : as_float(kind == 1 ? random & 0x81ffffff : random);
    return !__target_denormals32() & is_denormal(x) ? 0 : x;
}

HELPER double any_double(uint bits) {
    ulong random = (ulong)scrambled(bits) << 32 | scrambled(~bits);
    uint kind = random >> 8 & 7;
    return kind == 0 ? special_single(random >> 12) : as_double(kind == 1 ? random & 0x803ffffffffffffful : random);
}

// Mostly an exponent that keeps a result near the range, and sometimes any.
HELPER int any_exponent(uint bits, int reach) { return bits % 8 ? (int)(scrambled(bits + 1) % (2 * reach)) - reach : scrambled(bits + 1); }

// The next three give an instruction's error in ulp. A special value must be right, and is otherwise infinitely wrong.
HELPER float unless(bool is_right) { return is_right ? 0 : __builtin_inff(); }

HELPER float sqrt_error(float x) {
    float y = __ir_sqrt_f32(x);
    if (!is_positive_finite(x)) return unless(is_same(y, finish_root(x, x)));
    // Both are brought near 1, where the remainder cannot underflow.
    int exponent;
    float root = decompose(y, &exponent), square = __ldexp_f32(x, -2 * exponent);
    return __fabs_f32(residual(square, root, root)) / root * (square < 1 ? 0x1p23f : square < 4 ? 0x1p22f : 0x1p21f);
}

// A logarithm less a multiple of log 2, when they nearly cancel.
HELPER float less_multiple_of_ln2(float2 logarithm, float times) {
    float2 product = exact_product(times, 0x1.62e43p-1f);
    return (logarithm.hi - product.hi) + (logarithm.lo - mul_add(times, -0x1.05c61p-29f, product.lo));
}

HELPER float exp2_error(float x) {
    float y = __ir_exp2_f32(x), whole = __ir_rint_f32(x);
    if (x < -126) return unless(y >= 0 & y <= (x < -160 ? 0 : 0x1p-126f));
    if (!(x < 128) | (x == whole)) return unless(is_same(y, __exp2_f32(x)));
    float near_one = __ldexp_f32(y, -(int)whole);
    float relative = __fabs_f32(less_multiple_of_ln2(log_as_pair(near_one), x - whole));
    return unless(near_one > 0.5f & near_one < 2) + relative * near_one * (x < whole ? 0x1p24f : 0x1p23f);
}

HELPER float log2_error(float x) {
    int exponent;
    float y = __ir_log2_f32(x);
    if (!is_positive_finite(x) || decompose(x, &exponent) == 1) return unless(is_same(y, __log2_f32(x)));
    float2 logarithm = log_as_pair(x);
    float binade = as_float(as_uint(logarithm.hi * 0x1.715476p+0f) & 0x7f800000);
    return __fabs_f32(less_multiple_of_ln2(logarithm, y)) * 0x1.715476p+23f / binade;
}

// Whether doubles are divided, and their roots taken, as the portable code does it: correctly rounded. Beside any
// operands come some whose result lies as near to a tie as one can, which is where an approximation would show.
HELPER bool divides_exactly(uint bits) {
    double a = any_double(bits), b = any_double(~bits), x = __ir_fabs_f64(a);
    if (bits & 1) {
        // For an odd divisor there is a midpoint m that makes m times the divisor one from a multiple of 2^54.
        ulong divisor = (ulong)scrambled(bits) << 20 ^ scrambled(~bits) | 1ul << 52 | 1, inverse = divisor;
        for (int step = 0; step < 5; step++) inverse *= 2 - divisor * inverse;
        ulong midpoint = (inverse >> 53 & 1 ? inverse : -inverse) << 10;
        a = (long)(__u_mul_hi_i64(midpoint, divisor) + (midpoint * divisor >> 63));
        b = (long)divisor;
        x = as_double(as_ulong(1.0) + (bits & 2 ? (long)bits : -(long)bits));
    }
    double quotient = __exact_divide_f64(a, b);
    bool is_flushed = !__target_denormals64() & (is_denormal(a) | is_denormal(b) | __ir_fabs_f64(quotient) <= 0x1p-1022);
    return is_flushed | is_same(a / b, quotient) & is_same(__ir_sqrt_f64(x), __exact_sqrt_f64(x));
}

#define SCALES_AS_C_DOES(T, reach)                                                                \
    HELPER bool scales_as_c_does(T x, uint bits) {                                                \
        int n = any_exponent(bits, reach), exponent;                                              \
        T significand = __frexp_##T(x, &exponent);                                                \
        return is_same(__ir_ldexp_##T(x, n), __ldexp_##T(x, n)) & (__ir_exponent_##T(x) == exponent) & \
               is_same(__ir_significand_##T(x), significand);                                     \
    }
SCALES_AS_C_DOES(f32, 300)
SCALES_AS_C_DOES(f64, 2200)

// The low 16 bits are a half. The others move the float that it is to a tie, or just beside one.
HELPER bool converts_halves(uint bits) {
    float wide = __load_half(bits), next = __load_half(bits + 1);
    float tie = is_finite(next) ? (wide + next) * 0.5f : wide * (1 + 0x1p-12f);
    float x = bits >> 16 == 3 ? any_single(bits) : as_float(as_uint(tie) + (bits >> 16) - 1);
    return is_same((float)as_half((ushort)bits), wide) &
           is_same(__load_half(as_ushort((half)x)), __load_half(__store_half_f32(x, TO_NEAREST_EVEN)));
}

#define PREFERS_NUMBERS(T)                                                                 \
    HELPER bool prefers_numbers(T x, T y) {                                                \
        if (is_nan(x) & is_nan(y)) return is_nan(__ir_nmin_##T(x, y)) & is_nan(__ir_nmax_##T(x, y)); \
        return __ir_nmin_##T(x, y) == __fmin_##T(x, y) & __ir_nmax_##T(x, y) == __fmax_##T(x, y);    \
    }
PREFERS_NUMBERS(f32)
PREFERS_NUMBERS(f64)

// src/probe/mod.rs has the same order.
enum { SQRT, EXP2, LOG2, CLOSE_SQRT, CLOSE_EXP2, CLOSE_LOG2, LDEXP32, LDEXP64, HALVES, MIN_MAX, DIVIDE64, RAN };

// Word `test` is set once that test has failed, which spares the rest of it.
#define CHECK(test, holds) \
    if (!failed[test] && !(holds)) failed[test] = 1

// The same for an error, which has two bounds. The close one counts only if it `applies`.
#define MEASURE(test, error_of, applies)                                    \
    if (!failed[CLOSE_##test]) {                                            \
        float error = error_of;                                             \
        CHECK(test, error <= TIGHT_ULP);                                    \
        CHECK(CLOSE_##test, (error <= CLOSE_ULP) | !(applies));             \
    }

// Work-items take `each` numbers apiece, far apart, so that a failure anywhere is soon met.
void __measure(volatile global uint *failed, uint each) {
    uint first = get_global_id(0), stride = (1 << 24) / each;
    bool has_doubles = __target_fp64() & __target_denormals64();
    float x = any_single(first), y = any_single(~first);
    CHECK(LDEXP32, scales_as_c_does(x, first));
    CHECK(LDEXP64, has_doubles && scales_as_c_does(any_double(first), first));
    CHECK(HALVES, __target_fp16() && converts_halves(first));
    CHECK(MIN_MAX, prefers_numbers(x, y) && (!has_doubles || prefers_numbers(any_double(first), any_double(~first))));
    CHECK(DIVIDE64, __target_fp64() && divides_exactly(first));

    // After every significand from 1/2 to 2, or every step from -1 to 1, come three samples from the whole range.
    for (uint iteration = 0; iteration < each + 3; iteration++) {
        uint bits = first + iteration * stride;
        float sample = iteration == each ? x : iteration == each + 1 ? (int)(first % 321) - 170 : (int)scrambled(first) * 0x1p-24f;
        float positive = iteration < each ? as_float(0x3f000000 + bits) : iteration == each + 1 ? __exp2_f32(sample) : sample;
        MEASURE(SQRT, sqrt_error(positive), true);
        MEASURE(EXP2, exp2_error(iteration < each ? (int)bits * 0x1p-23f - 1 : sample), true);
        // Once it has failed near 1, the significands are tried in the next binades, where a close one is used.
        if (failed[LOG2] && iteration < each) positive *= positive < 1 ? 0.5f : 2;
        MEASURE(LOG2, log2_error(positive), !is_near_one(positive));
    }
    if (first == 0) failed[RAN] = 1;
}

#undef TIGHT_ULP
#undef CLOSE_ULP
#undef CHECK
#undef MEASURE
