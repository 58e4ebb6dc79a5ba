// Sine, cosine and tangent, of radians and of half turns.

// sin(quadrant pi/2 + r)
HELPER real sine_in_quadrant(real r, int quadrant) {
    real z = r * r;
    real sine = mul_add(sin_polynomial(z), r * z, r);
    real cosine = mul_add(cos_polynomial(z), z, (real)1);
    return times_sign(quadrant & 1 ? cosine : sine, from_bits((word)quadrant << (WIDTH - 2)));
}

// tan(quadrant pi/2 + r)
HELPER real tangent_in_quadrant(real r, int quadrant) {
    real z = r * r;
    real tangent = mul_add(tan_polynomial(z), r * z, r);
    real cotangent = quotient((real)-1, tangent);
    return quadrant & 1 ? cotangent : tangent;
}

// Completes an odd function with slope 1 at zero, given its value at |x|.
HELPER real finish_odd(real value, real x) {
    real result = times_sign(value, x);
    return SOFT_DENORMALS && F(fabs)(x) < MIN_NORMAL ? x : result;
}

// The same for any other slope.
HELPER real finish_odd(real value, real x, real slope) {
    if (SOFT_DENORMALS && F(fabs)(x) < MIN_NORMAL * 0x1p60f)
        return F(multiply)(x, slope);
    return times_sign(value, x);
}

real F(sin)(real x) {
    int quadrant;
    real r = reduce_angle(F(fabs)(x), &quadrant);
    return finish_odd(sine_in_quadrant(r, quadrant), x);
}

real F(cos)(real x) {
    int quadrant;
    real r = reduce_angle(F(fabs)(x), &quadrant);
    return sine_in_quadrant(r, quadrant + 1);
}

real F(sincos)(real x, real *cosine) {
    int quadrant;
    real r = reduce_angle(F(fabs)(x), &quadrant);
    *cosine = sine_in_quadrant(r, quadrant + 1);
    return finish_odd(sine_in_quadrant(r, quadrant), x);
}

real F(tan)(real x) {
    int quadrant;
    real r = reduce_angle(F(fabs)(x), &quadrant);
    return finish_odd(tangent_in_quadrant(r, quadrant), x);
}

// Turns -0 into +0.
HELPER real unsigned_zero(real x) { return to_bits(x) == SIGN_BIT ? 0 : x; }

real F(sinpi)(real x) {
    int quadrant;
    real r = reduce_half_turns(F(fabs)(x), &quadrant);
    return finish_odd(unsigned_zero(sine_in_quadrant(r, quadrant)), x, 2 * HALF_PI);
}

real F(cospi)(real x) {
    int quadrant;
    real r = reduce_half_turns(F(fabs)(x), &quadrant);
    return unsigned_zero(sine_in_quadrant(r, quadrant + 1));
}

real F(tanpi)(real x) {
    int quadrant;
    real r = reduce_half_turns(F(fabs)(x), &quadrant);
    real on_axis = times_sign(quadrant & 1 ? INFINITE : 0, from_bits((word)quadrant << (WIDTH - 2)));
    real tangent = tangent_in_quadrant(r, quadrant);
    return finish_odd(r == 0 ? on_axis : tangent, x, 2 * HALF_PI);
}
