// Integer functions, for every width.

word I(u_min)(word x, word y) { return IR_I(umin)(x, y); }
word I(u_max)(word x, word y) { return IR_I(umax)(x, y); }
sword I(s_min)(sword x, sword y) { return IR_I(smin)(x, y); }
sword I(s_max)(sword x, sword y) { return IR_I(smax)(x, y); }
word I(u_clamp)(word x, word low, word high) { return I(u_min)(I(u_max)(x, low), high); }
sword I(s_clamp)(sword x, sword low, sword high) { return I(s_min)(I(s_max)(x, low), high); }

word I(u_abs)(word x) { return x; }
word I(s_abs)(sword x) { return I(s_max)(x, -(word)x); }
word I(u_abs_diff)(word x, word y) { return I(u_max)(x, y) - I(u_min)(x, y); }
word I(s_abs_diff)(sword x, sword y) { return (word)I(s_max)(x, y) - (word)I(s_min)(x, y); }

word I(u_hadd)(word x, word y) { return (x & y) + ((x ^ y) >> 1); }
sword I(s_hadd)(sword x, sword y) { return (x & y) + ((x ^ y) >> 1); }
word I(u_rhadd)(word x, word y) { return (x | y) - ((x ^ y) >> 1); }
sword I(s_rhadd)(sword x, sword y) { return (x | y) - ((x ^ y) >> 1); }

// The end of the signed range on the side where `x` lies.
HELPER sword signed_limit(sword x) { return (x >> (WIDTH - 1)) ^ (SIGN_BIT - 1); }

word I(u_add_sat)(word x, word y) { return I(u_min)(x, ~y) + y; }
word I(u_sub_sat)(word x, word y) { return I(u_max)(x, y) - y; }

sword I(s_add_sat)(sword x, sword y) {
    sword sum = (word)x + (word)y;
    return ((sum ^ x) & (sum ^ y)) < 0 ? signed_limit(x) : sum;
}

sword I(s_sub_sat)(sword x, sword y) {
    sword difference = (word)x - (word)y;
    return ((x ^ y) & (difference ^ x)) < 0 ? signed_limit(x) : difference;
}

word I(rotate)(word x, word count) { return x << (count & (WIDTH - 1)) | x >> (-count & (WIDTH - 1)); }

// OpenCL C takes a shift's count modulo the width, and a field may be empty or the whole word.
HELPER word JOIN(low_bits_, WIDTH)(uint count) { return count >= WIDTH ? (word)-1 : ((word)1 << count) - 1; }

word I(insert_bits)(word base, word field, uint offset, uint count) {
    return base ^ ((base ^ field << offset) & JOIN(low_bits_, WIDTH)(count) << offset);
}

word I(u_extract_bits)(word x, uint offset, uint count) { return x >> offset & JOIN(low_bits_, WIDTH)(count); }

word I(s_extract_bits)(word x, uint offset, uint count) {
    word mask = JOIN(low_bits_, WIDTH)(count), sign = mask ^ mask >> 1;
    return (I(u_extract_bits)(x, offset, count) ^ sign) - sign;
}

#if WIDTH < 64

word I(reverse_bits)(word x) { return __ir_reverse_i32(x) >> (32 - WIDTH); }
word I(popcount)(word x) { return __ir_popcount_i32(x); }
word I(clz)(word x) { return WIDTH - 1 - __ir_find_msb_i32(x); }
word I(ctz)(word x) { return __u_min_i32(__ir_find_lsb_i32(x), WIDTH); }

#if WIDTH == 8
#define DOUBLE_WORD ushort
#elif WIDTH == 16
#define DOUBLE_WORD uint
#else
#define DOUBLE_WORD ulong
#endif
DOUBLE_WORD I(u_upsample)(word high, word low) { return (DOUBLE_WORD)high << WIDTH | low; }
DOUBLE_WORD I(s_upsample)(word high, word low) { return I(u_upsample)(high, low); }
#undef DOUBLE_WORD

#else

ulong __reverse_bits_i64(ulong x) { return (ulong)__ir_reverse_i32(x) << 32 | __ir_reverse_i32(x >> 32); }
ulong __popcount_i64(ulong x) { return __popcount_i32(x) + __popcount_i32(x >> 32); }

ulong __clz_i64(ulong x) {
    uint high = x >> 32;
    return __clz_i32(high != 0 ? high : (uint)x) + (high != 0 ? 0 : 32);
}

ulong __ctz_i64(ulong x) {
    uint low = x;
    return __ctz_i32(low != 0 ? low : (uint)(x >> 32)) + (low != 0 ? 0 : 32);
}

#endif

#if WIDTH < 32

word I(u_mul_hi)(word x, word y) { return (uint)x * y >> WIDTH; }
sword I(s_mul_hi)(sword x, sword y) { return x * y >> WIDTH; }

#elif WIDTH == 32

uint __u_mul_hi_i32(uint x, uint y) { return __ir_umulhi_i32(x, y); }
int __s_mul_hi_i32(int x, int y) { return __ir_smulhi_i32(x, y); }

// The result is the implementation's choice once an operand needs more than 24 bits.
uint __u_mul24_i32(uint x, uint y) { return x * y; }
uint __s_mul24_i32(uint x, uint y) { return x * y; }
uint __u_mad24_i32(uint x, uint y, uint z) { return x * y + z; }
uint __s_mad24_i32(uint x, uint y, uint z) { return x * y + z; }

#else

ulong __u_mul_hi_i64(ulong x, ulong y) {
    ulong x_low = (uint)x, x_high = x >> 32;
    ulong y_low = (uint)y, y_high = y >> 32;
    ulong first = x_high * y_low + (x_low * y_low >> 32);
    ulong second = x_low * y_high + (uint)first;
    return x_high * y_high + (first >> 32) + (second >> 32);
}

long __s_mul_hi_i64(long x, long y) { return __u_mul_hi_i64(x, y) - (x >> 63 & y) - (y >> 63 & x); }

#endif

word I(u_mad_hi)(word x, word y, word z) { return I(u_mul_hi)(x, y) + z; }
word I(s_mad_hi)(sword x, sword y, word z) { return I(s_mul_hi)(x, y) + z; }

#if WIDTH < 32

word I(u_mad_sat)(word x, word y, word z) { return __u_min_i32((uint)x * y + z, (word)-1); }
sword I(s_mad_sat)(sword x, sword y, sword z) { return __s_clamp_i32(x * y + z, -SIGN_BIT, SIGN_BIT - 1); }

#else

word I(u_mad_sat)(word x, word y, word z) {
    word sum = I(u_add_sat)(x * y, z);
    return I(u_mul_hi)(x, y) != 0 ? (word)-1 : sum;
}

sword I(s_mad_sat)(sword x, sword y, sword z) {
    word low = (word)x * y + z;
    sword high = I(s_mul_hi)(x, y) + (z >> (WIDTH - 1)) + (low < (word)z);
    return high == (sword)low >> (WIDTH - 1) ? (sword)low : signed_limit(high);
}

#endif
