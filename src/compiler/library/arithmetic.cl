// The basic operations, where the device's own are inexact, unfused or flush denormals that matter.

// Every double-precision operation of a program may carry one of the slow paths below, so they are kept short.

// The inverse of `lifted`, given the encoding of the result's magnitude should it be denormal.
HELPER real lowered(real x, word denormal) {
    return IR_F(fabs)(x) < 1 ? from_bits(denormal | (to_bits(x) & SIGN_BIT)) : x * MIN_NORMAL;
}

// The two factors by size. Where their product is tiny, the smaller can be lifted without overflow.
HELPER real smaller(real a, real b) { return IR_F(fabs)(a) < IR_F(fabs)(b) ? a : b; }
HELPER real larger(real a, real b) { return IR_F(fabs)(a) < IR_F(fabs)(b) ? b : a; }

real F(add)(real a, real b) {
    // Beside anything larger than this a denormal is lost in rounding, and cancellation cannot leave one.
    if (SOFT_DENORMALS && IR_F(fabs)(a) + IR_F(fabs)(b) < MIN_NORMAL * 0x1p60f) {
        real sum = lifted(a) + lifted(b);
        return lowered(sum, denormal_bits(IR_F(fabs)(sum)));
    }
    return a + b;
}

HELPER real subtract(real a, real b) { return SOFT_DENORMALS ? F(add)(a, from_bits(to_bits(b) ^ SIGN_BIT)) : a - b; }

real F(multiply)(real a, real b) {
    real product = a * b;
    if (!SOFT_DENORMALS || IR_F(fabs)(product) > MIN_NORMAL)
        return product;
    if (FUSED_FMA) {
        real small = lifted(smaller(a, b)), large = larger(a, b);
        real rounded = IR_F(fma)(IR_F(fabs)(small), IR_F(fabs)(large), 1);
        return lowered(small * large, to_bits(rounded) - to_bits((real)1));
    }
    int a_exponent, b_exponent;
    pair exact = exact_product(decompose(a, &a_exponent), decompose(b, &b_exponent));
    return scale_rounded(exact.hi, exact.lo, a_exponent + b_exponent);
}

// `mul_add` for operands or results that may be denormal.
HELPER real mul_add_keeping_denormals(real a, real b, real c) {
    return SOFT_DENORMALS ? F(add)(F(multiply)(a, b), c) : mul_add(a, b, c);
}

// Boldo and Melquiond's emulation by rounding to odd, on operands scaled so that the product is near 1.
HELPER real emulated_fma(real a, real b, real c) {
    int a_exponent, b_exponent, c_exponent;
    pair product = exact_product(decompose(a, &a_exponent), decompose(b, &b_exponent));
    real addend = decompose(c, &c_exponent);
    int exponent = a_exponent + b_exponent;
    int gap = c_exponent - exponent;

    // Far below the product's last bit, only the addend's sign matters.
    addend *= POWER_OF_TWO(__s_clamp_i32(gap, -2 * FRACTION_BITS - 4, FRACTION_BITS + 5));
    pair upper = exact_sum(addend, product.hi);
    pair sum = exact_sum(upper.hi, rounded_to_odd(exact_sum(upper.lo, product.lo)));
    real result = scale_rounded(sum.hi, sum.lo, exponent);

    bool product_is_lost = is_regular(c) & ((product.hi == 0) | (is_finite(product.hi) & (gap > FRACTION_BITS + 5)));
    return product_is_lost ? c : is_regular(product.hi) & is_finite(c) ? result : product.hi + c;
}

// fma with denormals, from a fused instruction that flushes them.
HELPER real rescued_fma(real a, real b, real c) {
    real small = smaller(a, b), large = visible(larger(a, b));
    real factor = lifted(small), addend = lifted(c);

    // Unless both terms are tiny the result is no denormal, and only the sign of a denormal addend matters.
    bool tiny = mul_add(IR_F(fabs)(factor), IR_F(fabs)(large), IR_F(fabs)(addend)) < 0x1p122f;
    bool rebalance = IR_F(fabs)(small) < MIN_NORMAL;
    real ordinary = IR_F(fma)(rebalance ? factor : small, rebalance ? large * MIN_NORMAL : large, visible(c));

    // A sum below 1 is rounded as a denormal by moving it to between 1 and 2, or -2 and -1. The addend takes the
    // offset that shrinks it, exactly, unless it is so large that the sum itself is exact.
    real sum = IR_F(fma)(factor, large, addend);
    real outward = times_sign(addend, sum);
    real offset = outward < 1 ? 1 : -2;
    real moved = IR_F(fma)(times_sign(factor, sum), large, outward + offset);
    moved = IR_F(fabs)(addend) > 2 / EPSILON ? IR_F(fabs)(sum) : moved - offset;
    return tiny ? lowered(sum, denormal_bits(moved)) : ordinary;
}

real F(fma)(real a, real b, real c) {
    if (!FUSED_FMA)
        return emulated_fma(a, b, c);
    real result = IR_F(fma)(a, b, c);
    if (SOFT_DENORMALS && is_denormal(a) | is_denormal(b) | is_denormal(c) | (IR_F(fabs)(result) <= MIN_NORMAL))
        return rescued_fma(a, b, c);
    return result;
}

real F(mad)(real a, real b, real c) { return mul_add(a, b, c); }

// 1 / x to a few ulp, for `x` of moderate size. Vulkan promises double-precision division no more than 22 bits.
HELPER real reciprocal(real x) {
#if WIDTH == 64
    if (!EXACT_DIVIDE_SQRT && HAS_LDEXP) {
        real m = IR_F(significand)(x), y = __ir_rough_recip_f64(m);
        real error = mul_add(-m, y, (real)1);
        return IR_F(ldexp)(mul_add(mul_add(error, error, error), y, y), -IR_F(exponent)(x));
    }
#endif
    real y = 1 / x;
    if (WIDTH == 64 && !EXACT_DIVIDE_SQRT) {
        y = mul_add(y, mul_add(-x, y, (real)1), y);
        y = mul_add(y, mul_add(-x, y, (real)1), y);
    }
    return y;
}

// a / b to little over half an ulp, for finite `a` and for `b` of moderate size.
HELPER real quotient(real a, real b) {
    if (EXACT_DIVIDE_SQRT)
        return a / b;
    real inverse = reciprocal(b);
    real q = a * inverse;
    return mul_add(residual(a, q, b), inverse, q);
}

// a / b, correctly rounded over the whole range.
HELPER real emulated_divide(real a, real b) {
    int a_exponent, b_exponent;
    a = decompose(a, &a_exponent);
    b = decompose(b, &b_exponent);
    real q = quotient(a, b);
    real rest = residual(a, q, b);
    if (!EXACT_DIVIDE_SQRT) {
        real other = from_bits(to_bits(q) + (sign_is_set(times_sign(rest, a)) ? -1 : 1));
        real other_rest = residual(a, other, b);
        bool closer = F(fabs)(other_rest) < F(fabs)(rest);
        q = is_regular(a) & is_regular(b) ? (closer ? other : q) : a / b;
        rest = closer ? other_rest : rest;
    }
    return scale_rounded(q, times_sign(rest, b), a_exponent - b_exponent);
}

// The same, or with `is_exact` false to little over half an ulp and for finite operands, where the device can take
// numbers apart.
HELPER real divide_significands(real a, real b, bool is_exact) {
    int exponent = IR_F(exponent)(a) - IR_F(exponent)(b);
    a = IR_F(significand)(a);
    b = IR_F(significand)(b);
    real rough = BY_WIDTH(1 / b, __ir_rough_recip_f64(b)), first = a * rough;
    real inverse = IR_F(fma)(IR_F(fma)(-b, rough, 1), rough, rough);
    real refined = IR_F(fma)(IR_F(fma)(-first, b, a), inverse, first), q = IR_F(ldexp)(refined, exponent);
    if (!is_exact)
        return q;

    // That is right but near a tie, or where a denormal was rounded twice. Going half as far again as the remainder
    // says then reaches the neighbour, and the two remainders decide. An exact tie has already gone to even.
    real own = IR_F(ldexp)(q, -exponent), rest = IR_F(fma)(-own, b, a);
    real other = IR_F(ldexp)(IR_F(fma)(rest, 1.5f * inverse, own), exponent);
    real other_rest = IR_F(fma)(-IR_F(ldexp)(other, -exponent), b, a);
    // With an infinity, a NaN or a zero among the operands, the first product is the answer.
    return IR_F(fabs)(other_rest) < IR_F(fabs)(rest) ? other : IR_F(fabs)(refined) > 0 ? q : first;
}

#if WIDTH == 32
// `decompose` in integers, for any finite number but zero. A device that flushes would take a denormal for zero.
HELPER float decompose_bits(float x, private int *exponent) {
    uint bits = magnitude_bits(x);
    int shift = __s_max_i32(FRACTION_BITS - __ir_find_msb_i32(bits), 0);
    bits <<= shift;
    *exponent = (int)(bits >> FRACTION_BITS) - shift - BIAS;
    return from_bits(bits & (IMPLICIT_BIT - 1) | to_bits(1.0f));
}

// `scale_rounded` in integers, for a positive `x`.
HELPER float scale_bits(float x, float error, int n) {
    int field = exponent_field(x) + n;
    // Two more bits put the exact value on its own side of any tie between denormals.
    uint fine = (to_bits(x) & (IMPLICIT_BIT - 1) | IMPLICIT_BIT) * 4 + (error > 0) - (error < 0);
    int dropped = __s_clamp_i32(1 - field, 0, FRACTION_BITS + 2) + 2;
    uint rounded = (fine + (1u << (dropped - 1)) - 1 + (fine >> dropped & 1)) >> dropped;
    return from_bits(field > 2 * BIAS ? INFINITY_BITS : rounded + (__s_max_i32(field - 1, 0) << FRACTION_BITS));
}

// a / b, correctly rounded and with denormals, on a device that flushes them.
HELPER float divide_bits(float a, float b) {
    int a_exponent, b_exponent;
    float x = decompose_bits(a, &a_exponent), y = decompose_bits(b, &b_exponent);
    float q = quotient(x, y), rest = residual(x, q, y);
    float other = from_bits(to_bits(q) + (rest < 0 ? -1 : 1)), other_rest = residual(x, other, y);
    bool closer = F(fabs)(other_rest) < F(fabs)(rest);
    float magnitude = scale_bits(closer ? other : q, closer ? other_rest : rest, a_exponent - b_exponent);

    // Beside a zero, an infinity or a NaN, any other number acts as 1 does.
    bool a_is_regular = is_regular(a) | is_denormal(a), b_is_regular = is_regular(b) | is_denormal(b);
    float special = (a_is_regular ? 1 : F(fabs)(a)) / (b_is_regular ? 1 : F(fabs)(b));
    return times_sign(times_sign(a_is_regular & b_is_regular ? magnitude : special, a), b);
}
#endif

real F(exact_divide)(real a, real b) {
    if (!EXACT_DIVIDE_SQRT && HAS_LDEXP && FUSED_FMA)
        return divide_significands(a, b, true);
    real q = a / b;
    bool flushed = SOFT_DENORMALS && !((F(fabs)(q) > MIN_NORMAL) & is_finite(q));
    return !EXACT_DIVIDE_SQRT | flushed ? emulated_divide(a, b) : q;
}

#if WIDTH == 32
// For -cl-fp32-correctly-rounded-divide-sqrt, which gives IEEE 754's result even where the device flushes.
float __ieee_divide_f32(float a, float b) {
    if (KEEP_DENORMALS)
        return __exact_divide_f32(a, b);
    if (EXACT_DIVIDE_SQRT) {
        float q = a / b;
        if (is_regular(q))
            return q;
    }
    return divide_bits(a, b);
}
#endif

real F(divide)(real a, real b) {
    if (WIDTH == 32 && !EXACT_DIVIDE_SQRT) {
        // Vulkan's bound, which is OpenCL's, holds only where the divisor and its reciprocal are normal.
        real factor = F(fabs)(b) > 1 / MIN_NORMAL ? 0.25f : KEEP_DENORMALS & (F(fabs)(b) < MIN_NORMAL) ? 0x1p24f : 1;
        return (a * factor) / (b * factor);
    }
    return F(exact_divide)(a, b);
}

#if WIDTH == 64
double __relaxed_divide_f64(double a, double b) {
    return !EXACT_DIVIDE_SQRT && HAS_LDEXP && FUSED_FMA ? divide_significands(a, b, false) : __divide_f64(a, b);
}
#endif

// The square root of a number that is zero, infinite or far from the ends of the range: correctly rounded if
// `is_exact`, and else within an ulp. `inverse` is its reciprocal to 21 bits.
HELPER real refined_root(real x, real inverse, bool is_exact) {
    real y = x * inverse, half_inverse = inverse * 0.5f;
    if (WIDTH == 64) {
        real error = mul_add(-y, half_inverse, (real)0.5f);
        y = mul_add(y, error, y);
        half_inverse = mul_add(half_inverse, error, half_inverse);
    }
    y = mul_add(residual(x, y, y), half_inverse, y);
    if (!is_exact)
        return y;
    // Twice the correction reaches the neighbour near a tie. Tuckerman's test then compares x with their product.
    real rest = residual(x, y, y), other = mul_add(rest, inverse, y);
    return (residual(x, y, other) > 0) == (rest > 0) ? other : y;
}

// Gives a root its special values.
HELPER real finish_root(real y, real x) { return is_positive_finite(x) ? y : x < 0 ? NOT_A_NUMBER : flushed(x); }

HELPER real full_range_root(real x, bool is_exact) {
    if (EXACT_DIVIDE_SQRT & !SOFT_DENORMALS)
        return IR_F(sqrt)(x);
    if (!EXACT_DIVIDE_SQRT && HAS_LDEXP) {
        int exponent = IR_F(exponent)(x) >> 1;
        real m = IR_F(ldexp)(x, -2 * exponent);
        real y = refined_root(m, BY_WIDTH(__ir_rsqrt_f32, __ir_rough_rsqrt_f64)(m), is_exact);
        return finish_root(IR_F(ldexp)(y, exponent), x);
    }
    bool tiny = x < 0x1p-60f;
    real m = tiny ? lifted(x) : x * 0.25f;
    real y = EXACT_DIVIDE_SQRT ? IR_F(sqrt)(m) : finish_root(refined_root(m, IR_F(rsqrt)(m), is_exact), m);
    return y * (tiny ? POWER_OF_TWO((1 - BIAS) / 2) : 2);
}

real F(exact_sqrt)(real x) { return full_range_root(x, true); }
#if WIDTH == 32
// A denormal is its bits times 2^-149.
float __ieee_sqrt_f32(float x) {
    if (KEEP_DENORMALS)
        return __exact_sqrt_f32(x);
    bool tiny = is_denormal(x);
    return __exact_sqrt_f32(tiny ? times_sign((float)(int)(2 * magnitude_bits(x)), x) : x) * (tiny ? 0x1p-75f : 1);
}
#endif

real F(sqrt)(real x) { return CLOSE(sqrt) ? IR_F(sqrt)(x) : full_range_root(x, WIDTH == 64); }

// The root of a number that is zero, infinite or far from the ends of the range, to an ulp or so.
HELPER real root(real x) {
    if (EXACT_DIVIDE_SQRT | TIGHT(sqrt))
        return IR_F(sqrt)(x);
    return WIDTH == 64 && HAS_LDEXP ? full_range_root(x, false) : finish_root(refined_root(x, IR_F(rsqrt)(x), false), x);
}

real F(rsqrt)(real x) {
    if (EXACT_DIVIDE_SQRT)
        return 1 / F(sqrt)(x);
    if (WIDTH == 32)
        return IR_F(rsqrt)(x);
    real y = F(sqrt)(x);
    return is_regular(y) ? quotient((real)1, y) : 1 / y;
}
