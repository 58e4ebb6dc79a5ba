// Double precision for devices that lack it. Each function is named for the instruction that it stands in for, takes
// the bits of its operands, and rounds correctly to nearest.

#define DOUBLE_SIGN (1UL << 63)
#define DOUBLE_INFINITY 0x7ff0000000000000UL
#define DOUBLE_NAN 0x7ff8000000000000UL
#define DOUBLE_ONE 0x3ff0000000000000UL

// The number m * 2^e. Its lowest bit may be sticky: set to say that lower ones were.
typedef struct {
    ulong m;
    int e;
} Scaled;

HELPER ulong unsigned_bits(ulong x) { return x & ~DOUBLE_SIGN; }
HELPER bool nan_bits(ulong x) { return unsigned_bits(x) > DOUBLE_INFINITY; }
HELPER bool finite_bits(ulong x) { return unsigned_bits(x) < DOUBLE_INFINITY; }
HELPER bool zero_bits(ulong x) { return unsigned_bits(x) == 0; }
HELPER bool negative_bits(ulong x) { return (long)x < 0; }

HELPER ulong sticky_shift(ulong m, uint count) {
    count = __u_min_i32(count, 63);
    return m >> count | (m >> count << count != m);
}

// The magnitude of a finite number.
HELPER Scaled unpacked(ulong x) {
    int field = unsigned_bits(x) >> 52, least = __s_max_i32(field, 1);
    return (Scaled){unsigned_bits(x) - ((ulong)(least - 1) << 52), least - 1075};
}

// The same number with its highest bit at `top`, which is no lower than it was.
HELPER Scaled normalised(Scaled x, int top) {
    int count = (int)__clz_i64(x.m) - 63 + top;
    return (Scaled){x.m << count, x.e - count};
}

// Encodes a magnitude that is exact, or has two bits more than the format keeps.
HELPER ulong encoded(Scaled x, int fraction_bits, int bias) {
    Scaled n = normalised(x, 63);
    // One less than the exponent field, since the leading bit adds one, as does rounding up to a power of two.
    int field = n.e + 62 + bias;
    ulong kept = sticky_shift(n.m, 61 - fraction_bits - __s_min_i32(field, 0));
    ulong bits = ((ulong)__s_clamp_i32(field, 0, 2 * bias) << fraction_bits) + ((kept + 1 + (kept >> 2 & 1)) >> 2);
    return x.m == 0 ? 0 : __u_min_i64(bits, (ulong)(2 * bias + 1) << fraction_bits);
}

HELPER ulong packed(ulong m, int e) { return encoded((Scaled){m, e}, 52, 1023); }

// The sum of two numbers of which one is infinite or NaN.
HELPER ulong special_sum(ulong a, ulong b) {
    return nan_bits(a) | nan_bits(b) | ((a ^ b) == DOUBLE_SIGN) ? DOUBLE_NAN : finite_bits(a) ? b : a;
}

// The product of two numbers of which one is infinite or NaN.
HELPER ulong special_product(ulong a, ulong b) {
    bool invalid = nan_bits(a) | nan_bits(b) | zero_bits(a) | zero_bits(b);
    return invalid ? DOUBLE_NAN : DOUBLE_INFINITY | ((a ^ b) & DOUBLE_SIGN);
}

ulong __soft_fneg(ulong x) { return x ^ DOUBLE_SIGN; }
ulong __soft_fabs(ulong x) { return unsigned_bits(x); }

ulong __soft_fadd(ulong a, ulong b) {
    bool swap = unsigned_bits(a) < unsigned_bits(b);
    ulong large = swap ? b : a, small = swap ? a : b;
    Scaled x = unpacked(large), y = unpacked(small);
    ulong aligned = sticky_shift(y.m << 10, x.e - y.e);
    ulong sum = (x.m << 10) + (negative_bits(a ^ b) ? -aligned : aligned);
    ulong result = packed(sum, x.e - 10) | ((sum == 0 ? a & b : large) & DOUBLE_SIGN);
    return finite_bits(large) ? result : special_sum(a, b);
}

ulong __soft_fsub(ulong a, ulong b) { return __soft_fadd(a, b ^ DOUBLE_SIGN); }

ulong __soft_fmul(ulong a, ulong b) {
    Scaled x = normalised(unpacked(a), 62), y = normalised(unpacked(b), 62);
    ulong result = packed(__u_mul_hi_i64(x.m, y.m) | (x.m * y.m != 0), x.e + y.e + 64) | ((a ^ b) & DOUBLE_SIGN);
    return finite_bits(a) & finite_bits(b) ? result : special_product(a, b);
}

// These three take a 128-bit number as its low and high halves.
HELPER ulong2 sticky_shift(ulong2 m, uint count) {
    m = count >= 64 ? (ulong2)(m.hi | (m.lo != 0), 0) : m;
    count = __u_min_i32(count - (count >= 64 ? 64 : 0), 63);
    return (ulong2)(sticky_shift(m.lo, count) | m.hi << 1 << (63 - count), m.hi >> count);
}

HELPER ulong2 wide_sum(ulong2 a, ulong2 b) { return (ulong2)(a.lo + b.lo, a.hi + b.hi + (a.lo + b.lo < a.lo)); }
HELPER ulong2 negated_if(bool negate, ulong2 m) { return negate ? (ulong2)(-m.lo, ~m.hi + (m.lo == 0)) : m; }

ulong __soft_fma(ulong a, ulong b, ulong c) {
    // Both terms get their highest bit at 124 or 125. They cancel only if neither has lost a bit in being aligned.
    Scaled x = normalised(unpacked(a), 62), y = normalised(unpacked(b), 62), z = normalised(unpacked(c), 60);
    ulong2 product = (ulong2)(x.m * y.m, __u_mul_hi_i64(x.m, y.m)), addend = (ulong2)(0, z.m);
    int gap = zero_bits(c) ? 0 : x.e + y.e - (z.e - 64), e = x.e + y.e - __s_min_i32(gap, 0);
    bool swap = gap < 0;
    ulong2 aligned = sticky_shift(swap ? product : addend, __s_abs_i32(gap));
    ulong2 sum = wide_sum(swap ? addend : product, negated_if(negative_bits(a ^ b ^ c), aligned));
    ulong sign = ((swap ? c : a ^ b) ^ sum.hi) & DOUBLE_SIGN;
    sum = negated_if(negative_bits(sum.hi), sum);

    int excess = 64 - (int)__clz_i64(sum.hi);
    ulong m = sticky_shift(sum.lo, excess) | sum.hi << 1 << (63 - excess);
    ulong result = m == 0 ? 0 : packed(m, e + excess) | sign;
    result = zero_bits(a) | zero_bits(b) ? (zero_bits(c) ? c & (a ^ b) : c) : result;
    bool finite_product = finite_bits(a) & finite_bits(b);
    return finite_product & finite_bits(c) ? result : special_sum(finite_product ? 0 : special_product(a, b), c);
}

ulong __soft_mad(ulong a, ulong b, ulong c) { return __soft_fma(a, b, c); }

// Long division, by digits of 19 bits. Single precision guesses each to within 2, and the next makes up for it.
ulong __soft_fdiv(ulong a, ulong b) {
    Scaled x = normalised(unpacked(a), 52), y = normalised(unpacked(b), 52);
    float inverse = 0x1p19f / (int)(y.m >> 24);
    long quotient = 0, rest = x.m, divisor = y.m;
    for (int i = 0; i < 3; i++) {
        int digit = (int)(rest >> 24) * inverse;
        quotient = (quotient << 19) + digit;
        rest = (rest << 19) - digit * divisor;
    }
    int error = (rest >= divisor) - (rest < 0) - (rest < -divisor);
    ulong result = packed((quotient + error) | (rest != error * divisor), x.e - y.e - 57);

    bool invalid = nan_bits(a) | nan_bits(b) | (zero_bits(a) & zero_bits(b)) | !(finite_bits(a) | finite_bits(b));
    result = !finite_bits(a) | zero_bits(b) ? DOUBLE_INFINITY : !finite_bits(b) ? 0 : result;
    return invalid ? DOUBLE_NAN : result | ((a ^ b) & DOUBLE_SIGN);
}

// Single precision gives the first 19 bits of the root, and each of two steps of Newton's method 18 more.
ulong __soft_sqrt(ulong a) {
    Scaled x = normalised(unpacked(a), 52);
    ulong m = x.m << (x.e & 1);
    float top = (int)(m >> 24) * 0x1p8f, inverse = __ir_rsqrt_f32(top);
    long root = (int)(top * inverse);
    root = (root << 18) + (int)((int)((long)(m - (root * root << 16)) >> 8) * inverse * 0x1p9f);
    root = (root << 18) + (int)((int)((long)((m << 20) - root * root) >> 12) * inverse * 0x1p11f);

    long rest = (m << 56) - root * root;
    int error = (rest > 2 * root) + (rest >= 4 * root + 4) - (rest < 0) - (rest < 1 - 2 * root);
    ulong result = packed((root + error) | (rest != error * (2 * root + error)), (x.e >> 1) - 28);
    return zero_bits(a) | (a == DOUBLE_INFINITY) ? a : a > DOUBLE_INFINITY ? DOUBLE_NAN : result;
}

HELPER long order_of(ulong x) { return negative_bits(x) ? -unsigned_bits(x) : x; }
HELPER bool comparable(ulong a, ulong b) { return !(nan_bits(a) | nan_bits(b)); }

bool __soft_feq(ulong a, ulong b) { return !nan_bits(a) & ((a == b) | zero_bits(a | b)); }
bool __soft_fne(ulong a, ulong b) { return !__soft_feq(a, b); }
bool __soft_flt(ulong a, ulong b) { return comparable(a, b) & (order_of(a) < order_of(b)); }
bool __soft_fle(ulong a, ulong b) { return comparable(a, b) & (order_of(a) <= order_of(b)); }
ulong __soft_fmin(ulong a, ulong b) { return nan_bits(a) | __soft_flt(b, a) ? b : a; }
ulong __soft_fmax(ulong a, ulong b) { return nan_bits(a) | __soft_flt(a, b) ? b : a; }

ulong __soft_floor(ulong x) {
    int fraction_bits = -unpacked(x).e;
    ulong fraction = (1UL << __s_clamp_i32(fraction_bits, 0, 52)) - 1;
    ulong small = zero_bits(x) ? x : negative_bits(x) ? DOUBLE_ONE | DOUBLE_SIGN : 0;
    return fraction_bits > 52 ? small : (x + (negative_bits(x) ? fraction : 0)) & ~fraction;
}

ulong __soft_ceil(ulong x) { return __soft_fneg(__soft_floor(__soft_fneg(x))); }

ulong __soft_ftou(ulong a) {
    Scaled x = unpacked(a);
    return x.e < 0 ? x.m >> __u_min_i32(-x.e, 63) : x.m << x.e;
}

ulong __soft_ftos(ulong a) { return negative_bits(a) ? -__soft_ftou(a) : __soft_ftou(a); }
ulong __soft_utof(ulong n) { return packed(n, 0); }
ulong __soft_stof(ulong n) { return packed(__s_abs_i64(n), 0) | (n & DOUBLE_SIGN); }

float __soft_to_single(ulong x) {
    return as_float((uint)encoded(unpacked(x), 23, 127) | (nan_bits(x) ? 1 << 22 : 0) | (uint)(x >> 63) << 31);
}

ulong __soft_from_single(float x) {
    uint magnitude = magnitude_bits(x), least = __u_max_i32(magnitude >> 23, 1);
    Scaled n = normalised((Scaled){magnitude - ((least - 1) << 23), least - 150}, 52);
    ulong bits = n.m + ((ulong)(magnitude >= 0x7f800000 ? 2046 : n.e + 1074) << 52);
    return (magnitude == 0 ? 0 : bits) | (ulong)sign_is_set(x) << 63;
}
