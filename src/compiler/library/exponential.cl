// Exponentials. An argument becomes n log 2 + r with n whole and |r| <= log 2 / 2, and exp r is a polynomial.

// Beyond this, exp and the modest factors that callers apply to it are certain to overflow or to vanish.
#define EXP_LIMIT BY_WIDTH(160.0f, 1200.0)

// The integer in a sum with ROUNDER.
HELPER int rounded_integer(real sum) { return to_bits(sum) - to_bits(ROUNDER); }

// Returns r, and n + ROUNDER in `turns`.
HELPER real reduce_by_ln2(real x, private real *turns) {
    *turns = mul_add(x, LOG2_E, ROUNDER);
    real n = *turns - ROUNDER;
    return mul_add(n, -LN_2_TAIL, mul_add(n, -LN_2_HEAD, x));
}

HELPER real exp_near_zero(real r) { return mul_add(exp_polynomial(r), r, (real)1); }
HELPER real expm1_near_zero(real r) { return mul_add(expm1_polynomial(r), r * r, r); }

// x * 2^n, where the result is known to be normal and `turns` is n + ROUNDER.
HELPER real add_to_exponent(real x, real turns) { return from_bits(to_bits(x) + (to_bits(turns) << FRACTION_BITS)); }

// With `Ldexp`, an argument need only be kept from spoiling its reduction. A NaN stays.
HELPER real within_reach(real x) { return HAS_LDEXP && F(fabs)(x) > EXP_LIMIT ? F(copysign)(EXP_LIMIT, x) : x; }

// Finishes an exponential of `x`, which is `within_reach`, and whose result is normal from `underflow` up to `overflow`.
HELPER real finish_exponential(real mantissa, real turns, real x, real underflow, real overflow) {
    if (HAS_LDEXP)
        return IR_F(ldexp)(mantissa, rounded_integer(turns));
    real result = x < overflow ? add_to_exponent(mantissa, turns) : x + INFINITE;
    if (!KEEP_DENORMALS)
        return x < underflow ? 0 : result;
    if (x < underflow)
        return x < 2 * underflow ? 0 : scale(mantissa, rounded_integer(turns));
    return result;
}

#if WIDTH == 32
// 2^(x (head + tail)) by the device's instruction, for positive factors. The power of two that it is scaled by stays
// normal, so an argument beyond the range reaches the instruction, which overflows or vanishes.
HELPER float exp2_of_product(float x, float head, float tail) {
    float bounded = __ir_fmin_f32(__ir_fmax_f32(x, (1 - BIAS) / head), BIAS / head);
    float turns = __ir_fma_f32(bounded, head, ROUNDER + BIAS);
    float rest = __ir_fma_f32(x, tail, __ir_fma_f32(x, head, (ROUNDER + BIAS) - turns));
    return __ir_exp2_f32(rest) * as_float(as_uint(turns) << FRACTION_BITS);
}
#endif

real F(exp)(real x) {
    if (CLOSE(exp2) & FUSED_FMA)
        return exp2_of_product(x, LOG2_E, 0x1.4ae0cp-26f);
    real turns;
    real r = reduce_by_ln2(within_reach(x), &turns);
    return finish_exponential(TIGHT(exp2) ? __ir_exp2_f32(r * LOG2_E) : exp_near_zero(r), turns, x, EXP_UNDERFLOW, EXP_OVERFLOW);
}

real F(exp2)(real x) {
    if (CLOSE(exp2)) {
        bool tiny = KEEP_DENORMALS & (x < 1 - BIAS);
        return __ir_exp2_f32(tiny ? x + 64 : x) * (tiny ? 0x1p-64f : 1);
    }
    x = within_reach(x);
    real turns = x + ROUNDER;
    real r = x - (turns - ROUNDER);
    return finish_exponential(mul_add(exp2_polynomial(r), r, (real)1), turns, x, (real)(1 - BIAS), (real)(BIAS + 1));
}

real F(exp10)(real x) {
    if (CLOSE(exp2) & FUSED_FMA)
        return exp2_of_product(x, LOG2_10, 0x1.2f346ep-24f);
    x = within_reach(x);
    real turns = mul_add(x, LOG2_10, ROUNDER);
    real n = turns - ROUNDER;
    real r = mul_add(n, -LOG10_2_TAIL, mul_add(n, -LOG10_2_HEAD, x)) * LN_10;
    return finish_exponential(1 + expm1_near_zero(r), turns, x, EXP10_UNDERFLOW, EXP10_OVERFLOW);
}

real F(expm1)(real x) {
    real turns;
    real r = reduce_by_ln2(at_most(at_least(x, (real)-40), EXP_OVERFLOW), &turns);
    // 2^n itself may overflow when the result does not.
    real half_power = add_to_exponent((real)0.5f, turns);
    real result = 2 * mul_add(half_power, expm1_near_zero(r), half_power - 0.5f);
    return F(fabs)(x) < EPSILON / 4 ? x : x < EXP_OVERFLOW ? result : x + INFINITE;
}

// exp(x) / 2^exponent, to about an ulp.
HELPER real exp_mantissa(pair x, private int *exponent) {
    bool beyond = F(fabs)(x.hi) > EXP_LIMIT;
    real hi = beyond ? F(copysign)(EXP_LIMIT, x.hi) : x.hi;
    real turns = mul_add(hi, LOG2_E, ROUNDER);
    real n = turns - ROUNDER;
    *exponent = rounded_integer(turns);
    return 1 + expm1_near_zero(mul_add(n, -LN_2_HEAD, hi) + mul_add(n, -LN_2_TAIL, beyond ? 0 : x.lo));
}

HELPER real exp_of_pair(pair x) {
    int exponent;
    real mantissa = exp_mantissa(x, &exponent);
    return scale(mantissa, exponent);
}
