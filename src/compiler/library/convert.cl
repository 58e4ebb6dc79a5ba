// Conversions between all scalar types. `rounding` and `saturate` are constants, so most of each body folds away.

#define CONVERSION(S, D) D __convert_##S##_##D(S x, int rounding, int saturate)

#define BITS(T) (8 * (int)sizeof(T))
#define IS_SIGNED(T) ((T)-1 < 0)
#define GREATEST(T) (~0UL >> (64 - BITS(T) + IS_SIGNED(T)))
#define LEAST(T) (IS_SIGNED(T) ? -(long)GREATEST(T) - 1 : 0)

#define INTEGER_TO_INTEGER(S, D)                         \
    CONVERSION(S, D) {                                   \
        if (saturate && LEAST(S) < LEAST(D))             \
            x = x < (S)LEAST(D) ? (S)LEAST(D) : x;       \
        if (saturate && GREATEST(S) > GREATEST(D))       \
            x = x > (S)GREATEST(D) ? (S)GREATEST(D) : x; \
        return x;                                        \
    }

// The device's conversion truncates, and is undefined out of range. Both bounds are powers of two or zero, so exact.
#define REAL_TO_INTEGER(S, D)                                                                                 \
    CONVERSION(S, D) {                                                                                        \
        x = round_in_mode(x, rounding);                                                                       \
        if (!saturate)                                                                                        \
            return x;                                                                                         \
        S least = LEAST(D), beyond = 2 * (S)(GREATEST(D) / 2 + 1);                                            \
        if (has_min_max_numbers(x)) {                                                                         \
            S last = from_bits(to_bits(beyond) - 1);                                                          \
            D clamped = __ir_nmin_##S(__ir_nmax_##S(IS_SIGNED(D) && is_nan(x) ? 0 : x, least), last);         \
            return (D)last != (D)GREATEST(D) && x >= beyond ? (D)GREATEST(D) : clamped;                       \
        }                                                                                                     \
        D inside = (x > least) & (x < beyond) ? x : 0;                                                        \
        return x >= beyond ? (D)GREATEST(D) : x <= least ? (D)LEAST(D) : inside;                              \
    }

// For a directed rounding, the magnitude is cut to the bits that fit, converted exactly, and stepped up if need be.
// N is the width, 32 or 64, that holds the magnitude.
#define INTEGER_TO_REAL(S, N, D, precision)                                      \
    CONVERSION(S, D) {                                                           \
        if (rounding == TO_NEAREST_EVEN || BITS(S) <= precision)                 \
            return x;                                                            \
        u##N magnitude = x < 0 ? -(u##N)x : (u##N)x;                             \
        int excess = __s_max_i32(N - precision - (int)__clz_i##N(magnitude), 0); \
        u##N kept = magnitude >> excess << excess;                               \
        D truncated = x < 0 ? -(D)kept : (D)kept;                                \
        bool step = (kept != magnitude) & rounds_outward(truncated, rounding);   \
        return from_bits(to_bits(truncated) + step);                             \
    }

// Whatever rounds on the way to single precision is far beyond the range of a half.
#define INTEGER_TO_HALF(S) \
    CONVERSION(S, f16) { return narrow((float)x, rounding); }

#define HALF_TO_INTEGER(D) \
    CONVERSION(f16, D) { return __convert_f32_##D(widen(x), rounding, saturate); }

#define TO_EVERY_INTEGER(HOW, S) \
    HOW(S, s8) HOW(S, u8) HOW(S, s16) HOW(S, u16) HOW(S, s32) HOW(S, u32) HOW(S, s64) HOW(S, u64)

TO_EVERY_INTEGER(REAL_TO_INTEGER, f32)
TO_EVERY_INTEGER(REAL_TO_INTEGER, f64)

#define INTEGER_CONVERSIONS(T, N)           \
    TO_EVERY_INTEGER(INTEGER_TO_INTEGER, T) \
    INTEGER_TO_REAL(T, N, f32, 24)          \
    INTEGER_TO_REAL(T, N, f64, 53)          \
    INTEGER_TO_HALF(T)                      \
    HALF_TO_INTEGER(T)

INTEGER_CONVERSIONS(s8, 32)
INTEGER_CONVERSIONS(u8, 32)
INTEGER_CONVERSIONS(s16, 32)
INTEGER_CONVERSIONS(u16, 32)
INTEGER_CONVERSIONS(s32, 32)
INTEGER_CONVERSIONS(u32, 32)
INTEGER_CONVERSIONS(s64, 64)
INTEGER_CONVERSIONS(u64, 64)

// Vulkan's own conversions of halves may flush denormals and may truncate.
CONVERSION(f16, f16) { return x; }
CONVERSION(f16, f32) { return widen(x); }
CONVERSION(f16, f64) { return widen(x); }
CONVERSION(f32, f16) { return narrow(x, rounding); }
CONVERSION(f32, f32) { return x; }
CONVERSION(f32, f64) { return x; }
CONVERSION(f64, f16) { return as_half(__store_half_f64(x, rounding)); }
CONVERSION(f64, f32) { return rounding == TO_NEAREST_EVEN ? (float)x : as_float(narrowed(x, 8, 23, rounding)); }
CONVERSION(f64, f64) { return x; }
