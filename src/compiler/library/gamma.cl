// The gamma function and its logarithm: by recurrence near zero, and by Stirling's series and reflection elsewhere.

#define STIRLING_FROM 10

// Steps from `x` to 1 + r, where |r| <= 1/2. Then gamma(x) is gamma(1 + r) times the product returned, or divided by it
// if x < 1/2. Every factor is exact, and so is the product for a whole number.
HELPER real gamma_recurrence(real x, private real *r) {
    real whole = IR_F(floor)(x) + (x - IR_F(floor)(x) >= 0.5f ? 1 : 0);
    *r = x - whole;
    real product = 1;
    for (real k = IR_F(fmin)(whole, 1); k < IR_F(fmax)(whole, 1); k += 1)
        product *= k + *r;
    return product;
}

// (a - 1/2) log a - a
HELPER pair stirling_exponent(real a) {
    pair product = pair_times(log_as_pair(a), a - 0.5f);
    pair sum = ordered_sum(product.hi, -a);
    return make_pair(sum.hi, sum.lo + product.lo);
}

HELPER bool is_pole(real x) { return (visible(x) <= 0) & (F(floor)(x) == visible(x)); }

real F(tgamma)(real x) {
    real a = F(fabs)(x);
    real result;
    if (a < STIRLING_FROM) {
        real r;
        real product = gamma_recurrence(x, &r);
        real inverse = mul_add(gamma_polynomial(r), r, (real)1);
        real divisor = a < EPSILON / 4 ? x : inverse * product;
        result = F(divide)(x < 0.5f ? 1 : product, x < 0.5f ? divisor : inverse);
    } else {
        // Past this the result is infinite or zero.
        real bounded = at_most(a, BY_WIDTH(50.0f, 200.0));
        int exponent;
        real mantissa = exp_mantissa(stirling_exponent(bounded), &exponent) * stirling_polynomial(reciprocal(bounded));
        real reflected = quotient(2 * HALF_PI, bounded * F(sinpi)(x) * mantissa);
        result = scale(x < 0 ? reflected : mantissa, x < 0 ? -exponent : exponent);
    }
    return is_nan(x) | (is_pole(x) & !is_zero(x)) ? NOT_A_NUMBER : result;
}

real F(lgamma)(real x) {
    real a = F(fabs)(x);
    // The result is `rest` plus or minus the logarithm of `factor`.
    real factor, rest;
    if (a < STIRLING_FROM) {
        real r;
        real product = gamma_recurrence(x, &r);
        factor = a < EPSILON ? a : F(fabs)(product);
        rest = -F(log1p)(r * gamma_polynomial(r));
    } else {
        real series = stirling_polynomial(reciprocal(at_most(a, (real)0x1p60f)));
        real logarithm = F(log)(a);
        factor = x < 0 ? series * F(fabs)(F(sinpi)(x)) * INVERSE_PI : series;
        rest = times_sign(mul_add(a + (x < 0 ? 0.5f : -0.5f), logarithm - 1, x < 0 ? 0.5f : (real)-0.5f), x);
    }
    real logarithm = F(log)(factor);
    return is_pole(x) | is_infinite(x) ? INFINITE : x < 0.5f ? rest - logarithm : rest + logarithm;
}

real F(lgamma_r)(real x, int *sign) {
    real below = F(floor)(x);
    bool negative = (below < 0) & (IR_F(floor)(below * 0.5f) != below * 0.5f);
    *sign = is_pole(x) | is_nan(x) ? 0 : negative ? -1 : 1;
    return F(lgamma)(x);
}
