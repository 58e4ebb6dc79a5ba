// The error function and its complement.

// erfc(a) for a >= 0: exp(-a^2) times a factor that is nearly linear in a / (a + 2), so one polynomial covers it all.
HELPER real upper_tail(real a) {
    // Here the result has vanished, or is denormal and gets flushed while exp(-a^2) is still normal.
    a = at_most(a, KEEP_DENORMALS ? BY_WIDTH(10.1f, 27.3) : BY_WIDTH(9.3f, 26.6));
    real inverse = reciprocal(a + 2);
    real u = a * inverse;
    real factor = mul_add(erfc_polynomial(u - 0.5f), u, (real)1) * (2 * inverse);

    pair square = exact_product(a, a);
    real turns;
    real mantissa = exp_near_zero(reduce_by_ln2(-square.hi, &turns) - square.lo);
    if (KEEP_DENORMALS)
        return scale(factor * mantissa, rounded_integer(turns));
    return factor * add_to_exponent(mantissa, turns);
}

real F(erfc)(real x) {
    real tail = upper_tail(F(fabs)(x));
    return x < 0 ? 2 - tail : tail;
}

real F(erf)(real x) {
    real a = F(fabs)(x);
    real near = mul_add(erf_polynomial(a * a), a, a);
    real far = 1 - upper_tail(at_most(a, (real)6));
    // A flushed product would lose an eighth of the smallest results.
    near = !KEEP_DENORMALS & (a < EPSILON) ? a * TWO_BY_SQRT_PI : near;
    return finish_odd(a < 1 ? near : far, x, TWO_BY_SQRT_PI);
}
