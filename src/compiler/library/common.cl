// Minima and maxima, and the specification's "common functions".

HELPER bool has_min_max_numbers(real of_this_type) { return MIN_MAX_NUMBERS; }

// A comparison that flushes may choose the wrong one of two denormals, so the choice must be flushed too.
// That holds for the device's own instructions as well, unless the program takes all denormals for zero.
HELPER real chosen(real x) { return __option_denorms_are_zero() ? x : flushed(x); }
real F(fmin)(real x, real y) {
    return MIN_MAX_NUMBERS ? chosen(IR_F(nmin)(x, y)) : flushed(is_less(y, x) | is_nan(x) ? y : x);
}
real F(fmax)(real x, real y) {
    return MIN_MAX_NUMBERS ? chosen(IR_F(nmax)(x, y)) : flushed(is_less(x, y) | is_nan(x) ? y : x);
}
real F(fmin_common)(real x, real y) { return SOFT_DENORMALS ? F(fmin)(x, y) : IR_F(fmin)(x, y); }
real F(fmax_common)(real x, real y) { return SOFT_DENORMALS ? F(fmax)(x, y) : IR_F(fmax)(x, y); }
real F(fclamp)(real x, real low, real high) { return F(fmin)(F(fmax)(x, low), high); }

real F(minmag)(real x, real y) {
    return is_less(F(fabs)(x), F(fabs)(y)) ? x : is_less(F(fabs)(y), F(fabs)(x)) ? y : F(fmin)(x, y);
}

real F(maxmag)(real x, real y) {
    return is_less(F(fabs)(y), F(fabs)(x)) ? x : is_less(F(fabs)(x), F(fabs)(y)) ? y : F(fmax)(x, y);
}

real F(fdim)(real x, real y) {
    real difference = subtract(x, y);
    return is_less(y, x) | is_nan(x) | is_nan(y) ? difference : 0;
}

real F(degrees)(real x) { return F(multiply)(x, DEGREES_PER_RADIAN); }
real F(radians)(real x) { return F(multiply)(x, RADIANS_PER_DEGREE); }
real F(sign)(real x) { return is_nan(x) ? 0 : F(copysign)(is_zero(x) ? 0 : 1, x); }
real F(step)(real edge, real x) { return is_less(x, edge) ? 0 : 1; }
real F(mix)(real x, real y, real share) { return mul_add_keeping_denormals(subtract(y, x), share, x); }

real F(smoothstep)(real low, real high, real x) {
    real t = F(fclamp)(F(divide)(subtract(x, low), subtract(high, low)), 0, 1);
    return t * t * mul_add(t, (real)-2, (real)3);
}
