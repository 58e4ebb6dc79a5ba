// Exact remainders.

// The remainder of x / y with the quotient rounded to nearest or toward zero, and the low bits of that quotient's
// magnitude. This is long division on the mantissas, with digits so short that each step is exact.
HELPER real divide_with_remainder(real x, real y, bool to_nearest, private uint *low_bits) {
    int x_exponent, y_exponent;
    real rest = decompose(F(fabs)(x), &x_exponent);
    real divisor = decompose(F(fabs)(y), &y_exponent);
    real inverse = quotient((real)1, divisor);
    int gap = x_exponent - y_exponent;
    bool invalid = !is_finite(x) | is_zero(y) | is_nan(y);
    bool untouched = (gap < -1) | is_zero(x) | is_infinite(y);

    uint whole = 0;
    int remaining = __s_max_i32(gap, -1);
    do {
        int bits = __s_min_i32(remaining, FRACTION_BITS - 3);
        rest *= POWER_OF_TWO(bits);
        real digit = mul_add(rest, inverse, ROUNDER);
        rest = residual(rest, digit - ROUNDER, divisor);
        whole = (uint)((word)whole << __s_max_i32(bits, 0)) + (uint)(to_bits(digit) - to_bits(ROUNDER));
        remaining -= bits;
    } while (remaining > 0);

    whole -= rest < 0;
    rest = rest < 0 ? rest + divisor : F(fabs)(rest);
    bool round_up = to_nearest & ((2 * rest > divisor) | ((2 * rest == divisor) & whole));
    rest = round_up ? rest - divisor : rest;

    *low_bits = invalid | untouched ? 0 : whole + round_up;
    real result = times_sign(scale(rest, y_exponent), x);
    return invalid ? NOT_A_NUMBER : untouched ? flushed(x) : result;
}

real F(fmod)(real x, real y) {
    uint unused;
    return divide_with_remainder(x, y, false, &unused);
}

real F(remainder)(real x, real y) {
    uint unused;
    return divide_with_remainder(x, y, true, &unused);
}

real F(remquo)(real x, real y, int *quotient_bits) {
    uint low_bits;
    real result = divide_with_remainder(x, y, true, &low_bits);
    int magnitude = low_bits & 0x7f;
    *quotient_bits = sign_is_set(x) != sign_is_set(y) ? -magnitude : magnitude;
    return result;
}
