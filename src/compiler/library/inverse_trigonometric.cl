// Inverse sine, cosine and tangent, in radians and in half turns.

// asin(a) up to a = 1/2; beyond, acos(a) / 2, which is asin(sqrt((1 - a) / 2)) and NaN past 1.
HELPER real folded_arcsine(real a) {
    real z = a > 0.5f ? mul_add(a, (real)-0.5f, (real)0.5f) : a * a;
    real folded = root(z);
    real s = a > 0.5f ? folded : a;
    return mul_add(asin_polynomial(z), s * z, s);
}

HELPER real arcsine(real a) {
    real angle = folded_arcsine(a);
    return a > 0.5f ? mul_add(angle, (real)-2, HALF_PI) + HALF_PI_LOW : angle;
}

real F(asin)(real x) { return finish_odd(arcsine(F(fabs)(x)), x); }
real F(asinpi)(real x) { return finish_odd(arcsine(F(fabs)(x)) * INVERSE_PI, x, INVERSE_PI); }

real F(acos)(real x) {
    real angle = times_sign(folded_arcsine(F(fabs)(x)), x);
    return F(fabs)(x) > 0.5f ? mul_add(angle, (real)2, x < 0 ? 2 * HALF_PI : 0) : HALF_PI - angle;
}

real F(acospi)(real x) { return F(acos)(x) * INVERSE_PI; }

// atan(t) for t in [0, 1].
HELPER real arctangent(real t) {
    real z = t * t;
    return mul_add(atan_polynomial(z), t * z, t);
}

HELPER real arctangent_of_magnitude(real x) {
    real a = F(fabs)(x);
    real inverse = quotient((real)1, at_most(a, (real)0x1p60f));
    real angle = arctangent(a > 1 ? inverse : a);
    return a > 1 ? HALF_PI - angle : angle;
}

real F(atan)(real x) { return finish_odd(arctangent_of_magnitude(x), x); }
real F(atanpi)(real x) { return finish_odd(arctangent_of_magnitude(x) * INVERSE_PI, x, INVERSE_PI); }

// The angle of the point (x, y), in units of which a radian has `per_radian` and a right angle `right_angle`.
HELPER real angle_of_point(real y, real x, real per_radian, real right_angle) {
    word x_size = magnitude_bits(x), y_size = magnitude_bits(y);
    real small = from_bits(I(u_min)(x_size, y_size)), large = from_bits(I(u_max)(x_size, y_size));
    real t = F(divide)(small, large);
    real angle = finish_odd(arctangent(t) * per_radian, t, per_radian);
    angle = is_zero(large) ? 0 : x_size == y_size ? right_angle * 0.5f : angle;
    angle = (y_size > x_size) & !is_zero(large) ? right_angle - angle : angle;
    angle = sign_is_set(x) ? 2 * right_angle - angle : angle;
    return is_nan(large) ? NOT_A_NUMBER : F(copysign)(angle, y);
}

real F(atan2)(real y, real x) { return angle_of_point(y, x, (real)1, HALF_PI); }
real F(atan2pi)(real y, real x) { return angle_of_point(y, x, INVERSE_PI, (real)0.5f); }
