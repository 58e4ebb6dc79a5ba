// Rounding to whole numbers, and to narrower formats.

real F(floor)(real x) { return IR_F(floor)(visible(x)); }
real F(ceil)(real x) { return IR_F(ceil)(visible(x)); }

#if WIDTH == 32

float __trunc_f32(float x) { return __ir_trunc_f32(x); }
float __rint_f32(float x) { return __ir_rint_f32(x); }

#else

// Lavapipe 26's own double-precision Trunc and RoundEven leave anything above 2^24 as it is, and the latter rounds 1.5
// down. These forms cost little more on any device.
double __trunc_f64(double x) { return __copysign_f64(__ir_floor_f64(__fabs_f64(x)), x); }

double __rint_f64(double x) {
    double magnitude = __fabs_f64(x);
    return magnitude < 0x1p52 ? __copysign_f64(magnitude + 0x1p52 - 0x1p52, x) : x;
}

#endif

// With a whole half, the number just below it would round up to 1.
real F(round)(real x) { return F(trunc)(x + F(copysign)(0.5f - EPSILON / 4, x)); }

HELPER real round_in_mode(real x, int rounding) {
    return rounding == TO_NEAREST_EVEN   ? F(rint)(x)
           : rounding == TOWARD_POSITIVE ? F(ceil)(x)
           : rounding == TOWARD_NEGATIVE ? F(floor)(x)
                                         : x;
}

real F(modf)(real x, real *whole) {
    real truncated = F(trunc)(x);
    *whole = truncated;
    return truncated == 0 ? x : F(copysign)(is_infinite(x) ? 0 : x - truncated, x);
}

real F(fract)(real x, real *whole) {
    real below = F(floor)(x);
    *whole = below;
    return below == 0 ? x : is_infinite(x) ? F(copysign)(0, x) : at_most(x - below, 1 - EPSILON / 2);
}

// Whether a directed rounding increases the magnitude of an inexact number.
HELPER bool rounds_outward(real x, int rounding) {
    return rounding == (sign_is_set(x) ? TOWARD_NEGATIVE : TOWARD_POSITIVE);
}

// Encodes `x` in a narrower format. Only integers are used, so that denormals are exact on every device.
HELPER uint narrowed(real x, int exponent_bits, int fraction_bits, int rounding) {
    int field = exponent_field(x);
    word significand = (to_bits(x) & (IMPLICIT_BIT - 1)) | (field != 0 ? IMPLICIT_BIT : 0);
    // One less than the new exponent field, since the significand's leading bit adds one.
    int exponent = field - BIAS + (1 << (exponent_bits - 1)) - 2;
    int shift = __s_min_i32(FRACTION_BITS - fraction_bits - __s_min_i32(exponent, 0), FRACTION_BITS + 2);

    word dropped = ((word)1 << shift) - 1;
    bool nearest = rounding == TO_NEAREST_EVEN, outward = rounds_outward(x, rounding);
    word increment = nearest ? (dropped >> 1) + (significand >> shift & 1) : outward ? dropped : 0;
    word rounded = ((word)__s_max_i32(exponent, 0) << fraction_bits) + ((significand + increment) >> shift);

    uint infinity = ((1 << exponent_bits) - 1) << fraction_bits;
    uint magnitude = I(u_min)(rounded, nearest | outward | is_infinite(x) ? infinity : infinity - 1);
    uint quiet = is_nan(x) ? infinity | 1 << (fraction_bits - 1) : 0;
    return magnitude | quiet | (uint)sign_is_set(x) << (exponent_bits + fraction_bits);
}
