// Half-precision functions. Single precision holds every half as a normal number and has 13 bits to spare, so nearly
// all of them are the single-precision function, rounded.

HELPER float widen(half x) { return __load_half(as_ushort(x)); }
HELPER float2 widen(half2 v) { return (float2)(widen(v.x), widen(v.y)); }
HELPER float3 widen(half3 v) { return (float3)(widen(v.x), widen(v.y), widen(v.z)); }
HELPER float4 widen(half4 v) { return (float4)(widen(v.x), widen(v.y), widen(v.z), widen(v.w)); }

HELPER half narrow(float x, int rounding) { return as_half(__store_half_f32(x, rounding)); }
HELPER half narrow(float x) { return narrow(x, TO_NEAREST_EVEN); }
HELPER half2 narrow(float2 v) { return (half2)(narrow(v.x), narrow(v.y)); }
HELPER half3 narrow(float3 v) { return (half3)(narrow(v.x), narrow(v.y), narrow(v.z)); }
HELPER half4 narrow(float4 v) { return (half4)(narrow(v.x), narrow(v.y), narrow(v.z), narrow(v.w)); }

#define UNARY(name) \
    half __##name##_f16(half x) { return narrow(__##name##_f32(widen(x))); }
#define BINARY(name) \
    half __##name##_f16(half x, half y) { return narrow(__##name##_f32(widen(x), widen(y))); }
#define TERNARY(name) \
    half __##name##_f16(half x, half y, half z) { return narrow(__##name##_f32(widen(x), widen(y), widen(z))); }
#define WITH_INTEGER(name, T) \
    half __##name##_f16(half x, T n) { return narrow(__##name##_f32(widen(x), n)); }
#define WITH_SECOND_RESULT(name)                       \
    half __##name##_f16(half x, half *second) {        \
        float wide;                                    \
        float first = __##name##_f32(widen(x), &wide); \
        *second = narrow(wide);                        \
        return narrow(first);                          \
    }

UNARY(acos) UNARY(acosh) UNARY(acospi) UNARY(asin) UNARY(asinh) UNARY(asinpi) UNARY(atan) UNARY(atanh) UNARY(atanpi)
UNARY(cos) UNARY(cosh) UNARY(cospi) UNARY(sin) UNARY(sinh) UNARY(sinpi) UNARY(tan) UNARY(tanh) UNARY(tanpi)
UNARY(exp) UNARY(exp2) UNARY(exp10) UNARY(expm1) UNARY(log) UNARY(log2) UNARY(log10) UNARY(log1p) UNARY(logb)
UNARY(cbrt) UNARY(rsqrt) UNARY(erf) UNARY(erfc) UNARY(lgamma) UNARY(tgamma)
UNARY(ceil) UNARY(floor) UNARY(rint) UNARY(round) UNARY(trunc) UNARY(degrees) UNARY(radians) UNARY(sign)

BINARY(atan2) BINARY(atan2pi) BINARY(hypot) BINARY(pow) BINARY(powr) BINARY(fmod) BINARY(remainder) BINARY(fdim)
BINARY(fmax) BINARY(fmin) BINARY(fmax_common) BINARY(fmin_common) BINARY(maxmag) BINARY(minmag) BINARY(step)

TERNARY(fclamp) TERNARY(mix) TERNARY(smoothstep)

WITH_INTEGER(ldexp, int) WITH_INTEGER(pown, int) WITH_INTEGER(rootn, int)
WITH_INTEGER(frexp, int *) WITH_INTEGER(lgamma_r, int *)
WITH_SECOND_RESULT(modf) WITH_SECOND_RESULT(sincos)

half __sqrt_f16(half x) { return narrow(__exact_sqrt_f32(widen(x))); }
int __ilogb_f16(half x) { return __ilogb_f32(widen(x)); }
half __remquo_f16(half x, half y, int *low_bits) { return narrow(__remquo_f32(widen(x), widen(y), low_bits)); }
half __mad_f16(half a, half b, half c) { return mul_add(a, b, c); }
half __fabs_f16(half x) { return as_half((ushort)(as_ushort(x) & ~HALF_SIGN)); }
half __copysign_f16(half x, half y) { return as_half((ushort)(as_ushort(x) & ~HALF_SIGN | as_ushort(y) & HALF_SIGN)); }
half __nan_i16(ushort code) { return as_half((ushort)(HALF_NAN | code & ~HALF_SIGN)); }

half __divide_f16(half a, half b) {
    float x = widen(a), y = widen(b);
    // A few ulp of error could carry the quotient across the midpoint of two halves.
    return narrow(!__target_exact_divide_sqrt() && is_regular(x) & is_regular(y) ? quotient(x, y) : x / y);
}

// The product is exact, and rounding to odd makes the second rounding harmless.
half __fma_f16(half a, half b, half c) { return narrow(rounded_to_odd(exact_sum(widen(a) * widen(b), widen(c)))); }

half __fract_f16(half x, half *whole) {
    float wide;
    float fraction = __fract_f32(widen(x), &wide);
    *whole = narrow(wide);
    return narrow(at_most(fraction, 0x1.ffcp-1f));
}

half __nextafter_f16(half x, half y) {
    float from = widen(x), to = widen(y);
    ushort inward_or_outward = as_ushort(x) + ((from < to) == (from > 0) ? 1 : -1);
    ushort next = from == 0 ? (as_ushort(y) & HALF_SIGN) + 1 : inward_or_outward;
    return as_half((ushort)(is_nan(from) | is_nan(to) ? HALF_NAN : from == to ? as_ushort(y) : next));
}

#define HALF_GEOMETRIC(T, N)                                                                          \
    half __dot_f16x##N(T a, T b) { return narrow(__dot_f32x##N(widen(a), widen(b))); }                \
    half __length_f16x##N(T v) { return narrow(__fast_length_f32x##N(widen(v))); }                    \
    half __distance_f16x##N(T a, T b) { return narrow(__fast_distance_f32x##N(widen(a), widen(b))); } \
    T __normalize_f16x##N(T v) { return narrow(__normalize_f32x##N(widen(v))); }                      \
    half __fast_length_f16x##N(T v) { return __length_f16x##N(v); }                                   \
    half __fast_distance_f16x##N(T a, T b) { return __distance_f16x##N(a, b); }                       \
    T __fast_normalize_f16x##N(T v) { return narrow(__fast_normalize_f32x##N(widen(v))); }

HALF_GEOMETRIC(half, 1)
HALF_GEOMETRIC(half2, 2)
HALF_GEOMETRIC(half3, 3)
HALF_GEOMETRIC(half4, 4)

half3 __cross_f16x3(half3 a, half3 b) { return narrow(__cross_f32x3(widen(a), widen(b))); }
half4 __cross_f16x4(half4 a, half4 b) { return narrow(__cross_f32x4(widen(a), widen(b))); }
