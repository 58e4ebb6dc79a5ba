// Powers and roots.

// |x|^y, for a regular `x`.
HELPER real magnitude_to_pair(real x, pair y) {
    pair logarithm = log_as_pair(F(fabs)(x));
    pair product = pair_times(logarithm, y.hi);
    return exp_of_pair(make_pair(product.hi, mul_add(logarithm.hi, y.lo, product.lo)));
}

// |x|^y where `x` is zero or infinite, or `y` is infinite.
HELPER real limit_of_power(real x, bool y_is_positive) { return (F(fabs)(x) > 1) == y_is_positive ? INFINITE : 0; }

HELPER real magnitude_to(real x, real y) { return exp_of_pair(pair_times(log_as_pair(F(fabs)(x)), y)); }

// Above this, the product with a logarithm can overflow while it is being split.
#define HUGE_EXPONENT 0x1p100f

real F(pow)(real x, real y) {
    real result = magnitude_to(x, y);
    if (is_positive_finite(x) & (F(fabs)(y) < HUGE_EXPONENT))
        return result;

    y = visible(y);
    bool whole = F(trunc)(y) == y;
    bool odd = whole & (F(trunc)(y * 0.5f) != y * 0.5f);
    result = is_regular(x) & (F(fabs)(y) < HUGE_EXPONENT) ? result : limit_of_power(x, y > 0);
    result = F(fabs)(x) == 1 ? 1 : result;
    result = odd ? F(copysign)(result, x) : result;
    bool invalid = is_nan(x) | is_nan(y) | (sign_is_set(x) & is_regular(x) & !whole);
    return (x == 1) | (y == 0) ? 1 : invalid ? NOT_A_NUMBER : result;
}

real F(powr)(real x, real y) {
    real result = magnitude_to(x, y);
    if (is_positive_finite(x) & (F(fabs)(y) < HUGE_EXPONENT))
        return result;

    y = visible(y);
    bool invalid = !(visible(x) >= 0) | is_nan(y) | (y == 0) | ((x == 1) & is_infinite(y));
    return invalid ? NOT_A_NUMBER : x == 1 ? 1 : limit_of_power(x, y > 0);
}

// Gives a power or root of |x| the special values and the sign that are due to `x` and a nonzero `n`.
HELPER real finish_integer_power(real magnitude, real x, int n) {
    real result = is_regular(x) ? magnitude : is_nan(x) ? NOT_A_NUMBER : limit_of_power(x, n > 0);
    return n & 1 ? F(copysign)(result, x) : result;
}

real F(pown)(real x, int n) {
    int excess = (WIDTH == 32) & (__s_abs_i32(n) > 1 << 24) ? n & 0x7f : 0;
    real result = finish_integer_power(magnitude_to_pair(x, make_pair((real)(n - excess), (real)excess)), x, n);
    return n == 0 ? 1 : result;
}

real F(rootn)(real x, int n) {
    real inverse = reciprocal((real)n);
    pair exponent = make_pair(inverse, residual((real)1, inverse, (real)n) * inverse);
    real result = finish_integer_power(magnitude_to_pair(x, exponent), x, n);
    return (n == 0) | ((visible(x) < 0) & ~n) ? NOT_A_NUMBER : result;
}

HELPER real refine_cube_root(real y, real x) { return mul_add(quotient(x, y * y) - y, TWO_THIRDS / 2, y); }

real F(cbrt)(real x) {
    int exponent;
    real mantissa = decompose(F(fabs)(x), &exponent);
    // A rounded-down third by multiplication, exact for dividends in 0..32767.
    int third = ((exponent + 3 * 400) * 21846 >> 16) - 400;
    int rest = exponent - 3 * third;
    real y = cbrt_polynomial(mantissa) * (rest == 0 ? 1 : rest == 1 ? CBRT_2 : CBRT_4);
    mantissa *= POWER_OF_TWO(rest);
    y = refine_cube_root(y, mantissa);
    if (WIDTH == 64)
        y = refine_cube_root(y, mantissa);
    return is_regular(x) ? F(copysign)(y * POWER_OF_TWO(third), x) : x + x;
}

// A power of two near a vector's `largest` magnitude. Once the vector is multiplied by its `reciprocal`, no square
// overflows, and one that underflows does not matter. Denormal doubles need more, since the product may flush them.
HELPER real unit_of(real largest, private real *reciprocal) {
    word unit = I(u_min)(I(u_max)(to_bits(largest) & to_bits(INFINITE), IMPLICIT_BIT), to_bits(1 / MIN_NORMAL));
    *reciprocal = from_bits(2 * to_bits((real)1) - unit);
    return from_bits(unit);
}

real F(hypot)(real x, real y) {
    if (WIDTH == 32) {
        real reciprocal, unit = unit_of(IR_F(fmax)(F(fabs)(x), F(fabs)(y)), &reciprocal);
        real a = x * reciprocal, b = y * reciprocal, sum = mul_add(a, a, b * b);
        real result = (CLOSE(sqrt) ? IR_F(sqrt)(sum) : root(sum)) * unit;
        return is_infinite(x) | is_infinite(y) ? INFINITE : result;
    }
    int large_exponent, small_exponent;
    real large = decompose(from_bits(I(u_max)(magnitude_bits(x), magnitude_bits(y))), &large_exponent);
    real small = decompose(from_bits(I(u_min)(magnitude_bits(x), magnitude_bits(y))), &small_exponent);
    small *= POWER_OF_TWO(__s_clamp_i32(small_exponent - large_exponent, -40, 0));
    real result = scale(root(mul_add(large, large, small * small)), large_exponent);
    return is_infinite(x) | is_infinite(y) ? INFINITE : result;
}
