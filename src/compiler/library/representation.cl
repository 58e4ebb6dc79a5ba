// Signs, classes, exponents and denormals: the ways to take a number apart and to put it together.

HELPER word to_bits(real x) { return BY_WIDTH(as_uint, as_ulong)(x); }
HELPER real from_bits(word bits) { return BY_WIDTH(as_float, as_double)(bits); }
HELPER word magnitude_bits(real x) { return to_bits(x) & ~SIGN_BIT; }
HELPER int exponent_field(real x) { return magnitude_bits(x) >> FRACTION_BITS; }

// 2^n, for a normal result.
#define POWER_OF_TWO(n) from_bits((word)((n) + BIAS) << FRACTION_BITS)

real F(fabs)(real x) { return SOFT_DENORMALS ? from_bits(magnitude_bits(x)) : IR_F(fabs)(x); }
real F(copysign)(real x, real y) { return from_bits(magnitude_bits(x) | (to_bits(y) & SIGN_BIT)); }
real I(nan)(word code) { return from_bits(INFINITY_BITS | IMPLICIT_BIT >> 1 | (code & (IMPLICIT_BIT - 1))); }

// `x`, negated if the sign bit of `y` is set.
HELPER real times_sign(real x, real y) { return from_bits(to_bits(x) ^ (to_bits(y) & SIGN_BIT)); }

HELPER bool sign_is_set(real x) { return (sword)to_bits(x) < 0; }
HELPER bool is_nan(real x) { return x != x; }
HELPER bool is_infinite(real x) { return F(fabs)(x) == INFINITE; }
HELPER bool is_finite(real x) { return F(fabs)(x) < INFINITE; }
HELPER bool is_denormal(real x) { return magnitude_bits(x) - 1 < IMPLICIT_BIT - 1; }
HELPER bool is_zero(real x) { return KEEP_DENORMALS ? magnitude_bits(x) == 0 : F(fabs)(x) < MIN_NORMAL; }

HELPER bool is_positive_finite(real x) {
    // A GPU takes 64-bit integers in halves.
    if (WIDTH == 64 && __target_fp64() & __target_denormals64())
        return (x > 0) & (x < INFINITE);
    word least = KEEP_DENORMALS ? 1 : IMPLICIT_BIT;
    return to_bits(x) - least < INFINITY_BITS - least;
}

// Neither zero, infinite nor NaN.
HELPER bool is_regular(real x) { return is_positive_finite(F(fabs)(x)); }

// An integer that sorts as `x` does, unless `x` is NaN.
HELPER sword rank(real x) { return sign_is_set(x) ? -magnitude_bits(x) : to_bits(x); }

HELPER bool is_less(real x, real y) {
    if (SOFT_DENORMALS)
        return (x <= y) & (rank(x) < rank(y));
    return x < y;
}

// Clamps that let a NaN through.
HELPER real at_most(real x, real limit) { return x > limit ? limit : x; }
HELPER real at_least(real x, real limit) { return x < limit ? limit : x; }

// Replaces a denormal that the device would take for zero by a tiny number of the same sign.
HELPER real visible(real x) {
    if (SOFT_DENORMALS)
        return is_denormal(x) ? from_bits(to_bits(x) | IMPLICIT_BIT) : x;
    return x;
}

// Flushes a denormal that has been taken for zero, and would otherwise reach a result through selects alone.
HELPER real flushed(real x) { return KEEP_DENORMALS ? x : x + F(copysign)(0, x); }

// x / MIN_NORMAL, exactly: denormals become the numbers below 1.
HELPER real lifted(real x) {
    real product = x * (1 / MIN_NORMAL);
    if (!SOFT_DENORMALS)
        return product;
    word sign = to_bits(x) & SIGN_BIT;
    real denormal = IR_F(fabs)(from_bits(to_bits(x) | to_bits((real)1))) - 1;
    return IR_F(fabs)(x) < MIN_NORMAL ? from_bits(to_bits(denormal) | sign) : product;
}

// The encoding of x * MIN_NORMAL for 0 <= x <= 1. Numbers between 1 and 2 are spaced as lifted denormals are.
HELPER word denormal_bits(real x) { return to_bits(x + 1) - to_bits((real)1); }

// Writes `x` as m * 2^exponent with 1 <= |m| < 2. Zeros, infinities and NaNs come back whole, with exponent 0.
HELPER real decompose(real x, private int *exponent) {
    if (HAS_LDEXP) {
        *exponent = IR_F(exponent)(x) - is_regular(x);
        return 2 * IR_F(significand)(x);
    }
    bool tiny = KEEP_DENORMALS & (F(fabs)(x) < MIN_NORMAL);
    real normal = tiny ? lifted(x) : x;
    real mantissa = from_bits((to_bits(normal) & ~INFINITY_BITS) | to_bits((real)1));
    int unbiased = exponent_field(normal) - (tiny ? 2 * BIAS - 1 : BIAS);
    bool regular = is_regular(x);
    *exponent = regular ? unbiased : 0;
    return regular ? mantissa : x;
}

// Two steps of scaling reach this far, which takes any number of moderate size out of range.
HELPER real scale_by_halves(real x, int n) {
    if (HAS_LDEXP)
        return IR_F(ldexp)(x, n);
    n = __s_clamp_i32(n, 2 - 2 * BIAS, 2 * BIAS);
    return x * POWER_OF_TWO(n >> 1) * POWER_OF_TWO(n - (n >> 1));
}

// x * 2^n rounded once, for `x` of moderate size, zero, infinite or NaN.
HELPER real scale(real x, int n) {
    real result = scale_by_halves(x, n);
    if (SOFT_DENORMALS && F(fabs)(result) <= MIN_NORMAL)
        return F(copysign)(from_bits(denormal_bits(scale_by_halves(F(fabs)(x), n + BIAS - 1))), x);
    return result;
}

// As `scale`, for an `x` that has been rounded already. The sign of `error`, the exact value less `x`, settles what
// would otherwise look like a tie between two denormals.
HELPER real scale_rounded(real x, real error, int n) {
    real result = scale_by_halves(x, n);
    if (!KEEP_DENORMALS)
        return result;
    real raised = scale_by_halves(F(fabs)(x), n + BIAS - 1);
    real lost = raised - ((raised + 1) - 1);
    real outward = times_sign(error, x);
    int correction = ((lost == EPSILON / 2) & (outward > 0)) - ((lost == -EPSILON / 2) & (outward < 0));
    real denormal = F(copysign)(from_bits(denormal_bits(raised) + correction), x);
    return raised < 1 ? denormal : result;
}

real F(ldexp)(real x, int n) {
    if (HAS_LDEXP)
        return IR_F(ldexp)(x, n);
    int exponent;
    real mantissa = decompose(x, &exponent);
    return scale(mantissa, exponent + __s_clamp_i32(n, -4 * BIAS, 4 * BIAS));
}

real F(frexp)(real x, int *exponent) {
    if (HAS_LDEXP) {
        *exponent = IR_F(exponent)(x);
        return IR_F(significand)(x);
    }
    int unbiased;
    real mantissa = decompose(x, &unbiased);
    *exponent = unbiased + is_regular(x);
    return mantissa * 0.5f;
}

int F(ilogb)(real x) {
    int exponent;
    decompose(x, &exponent);
    return is_zero(x) ? INT_MIN : is_finite(x) ? exponent : INT_MAX;
}

real F(logb)(real x) {
    int exponent;
    decompose(x, &exponent);
    return is_zero(x) ? -INFINITE : is_finite(x) ? (real)exponent : x * x;
}

real F(nextafter)(real x, real y) {
    sword next = rank(x) + (rank(x) < rank(y) ? 1 : -1);
    word sign = next == 0 ? to_bits(x) : next;
    real neighbour = from_bits(I(s_abs)(next) | (sign & SIGN_BIT));
    return is_nan(x) | is_nan(y) ? x + y : rank(x) == rank(y) ? y : neighbour;
}
