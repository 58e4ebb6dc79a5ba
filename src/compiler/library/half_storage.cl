// Half precision as a storage format. The device need not have the type.

#define HALF_SIGN 0x8000
#define HALF_INFINITY 0x7c00
#define HALF_NAN 0x7e00

// The difference of the exponent biases, in the place of a float's exponent.
#define HALF_REBIAS ((127 - 15) << 23)

float __load_half(ushort bits) {
    if (__target_half_conversions())
        return as_half(bits);
    uint magnitude = bits & ~HALF_SIGN;
    uint normal = (magnitude << 13) + (magnitude >= HALF_INFINITY ? 2 * HALF_REBIAS : HALF_REBIAS);
    uint denormal = as_uint((float)(int)magnitude * 0x1p-24f);
    return as_float((magnitude < 0x400 ? denormal : normal) | (uint)(bits & HALF_SIGN) << 16);
}

ushort __store_half_f32(float x, int rounding) {
    if (rounding != TO_NEAREST_EVEN)
        return narrowed(x, 5, 10, rounding);
    if (__target_half_conversions())
        return as_ushort((half)x);
    uint magnitude = magnitude_bits(x);
    uint normal = __u_min_i32((magnitude - HALF_REBIAS + 0xfff + (magnitude >> 13 & 1)) >> 13, HALF_INFINITY);
    // Floats from 1/2 to 1 are spaced as half-precision denormals are.
    uint denormal = as_uint(as_float(magnitude) + 0.5f) - as_uint(0.5f);
    uint rounded = is_nan(x) ? HALF_NAN : as_float(magnitude) < 0x1p-14f ? denormal : normal;
    return rounded | (as_uint(x) >> 16 & HALF_SIGN);
}

ushort __store_half_f64(double x, int rounding) { return narrowed(x, 5, 10, rounding); }
