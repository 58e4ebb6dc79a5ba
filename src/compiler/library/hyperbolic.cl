// Hyperbolic functions and their inverses.

// Beside this, 1 is lost in rounding; yet its square is finite.
#define LARGE 0x1p60f

// (exp(a) + sign exp(-a)) / 2, which is finite a little further than exp(a) is.
HELPER real mean_of_exponentials(real a, real sign) {
    int exponent;
    real mantissa = exp_mantissa(make_pair(a, (real)0), &exponent);
    real growing = scale_by_halves(mantissa, exponent - 1);
    return growing + quotient(sign * 0.25f, at_most(growing, (real)LARGE));
}

real F(cosh)(real x) { return mean_of_exponentials(F(fabs)(x), (real)1); }

real F(sinh)(real x) {
    real a = F(fabs)(x);
    real near = mul_add(sinh_polynomial(a * a), a * a * a, a);
    real far = mean_of_exponentials(a, (real)-1);
    return finish_odd(a < 1 ? near : far, x);
}

real F(tanh)(real x) {
    real t = F(expm1)(2 * at_most(F(fabs)(x), (real)20));
    return finish_odd(quotient(t, t + 2), x);
}

real F(asinh)(real x) {
    real a = F(fabs)(x);
    real excess = a + quotient(a * a, 1 + root(mul_add(a, a, (real)1)));
    return finish_odd(F(log1p)(a > LARGE ? a : excess) + (a > LARGE ? LN_2 : 0), x);
}

real F(acosh)(real x) {
    real t = x - 1;
    real excess = t + root(mul_add(t, t, 2 * t));
    real result = F(log1p)(x > LARGE ? x : excess) + (x > LARGE ? LN_2 : 0);
    return x < 1 ? NOT_A_NUMBER : result;
}

real F(atanh)(real x) {
    real a = F(fabs)(x);
    real result = 0.5f * F(log1p)(2 * (a + quotient(a * a, 1 - a)));
    return finish_odd(a < 1 ? result : a == 1 ? INFINITE : NOT_A_NUMBER, x);
}
