// The builtins of cl_amd_media_ops and cl_amd_media_ops2. It is read only for source that needs one, after prelude.h.
// Its own macros have reserved names, and are gone at its end.
#ifdef cl_amd_media_ops

// Newer versions of clang declare these names for themselves, and would refuse static functions that had them.
#define amd_bfe __amd_bfe
#define amd_bfm __amd_bfm
#define amd_bitalign __amd_bitalign
#define amd_bytealign __amd_bytealign
#define amd_lerp __amd_lerp
#define amd_max3 __amd_max3
#define amd_median3 __amd_median3
#define amd_min3 __amd_min3
#define amd_mqsad __amd_mqsad
#define amd_msad __amd_msad
#define amd_pack __amd_pack
#define amd_qsad __amd_qsad
#define amd_sad __amd_sad
#define amd_sad4 __amd_sad4
#define amd_sadd __amd_sadd
#define amd_sadhi __amd_sadhi
#define amd_sadw __amd_sadw
#define amd_unpack0 __amd_unpack0
#define amd_unpack1 __amd_unpack1
#define amd_unpack2 __amd_unpack2
#define amd_unpack3 __amd_unpack3

#define __BUILTIN static inline __attribute__((overloadable))
#define __BYTE(x, n) ((x) >> 8 * (n) & 255u)
#define __OVER_BYTES(f, a, b) (f(a, b, 0) + f(a, b, 1) + f(a, b, 2) + f(a, b, 3))
#define __DISTANCE(a, b, n) abs_diff(__BYTE(a, n), __BYTE(b, n))
#define __MASKED_DISTANCE(a, b, n) (__BYTE(b, n) != 0u ? __DISTANCE(a, b, n) : 0u)
#define __UNPACK(n, byte) \
    __BUILTIN float##n amd_unpack##byte(uint##n __a) { return convert_float##n(__BYTE(__a, byte)); }
#define __OF_THREE(T) \
    __BUILTIN T amd_min3(T __a, T __b, T __c) { return min(min(__a, __b), __c); } \
    __BUILTIN T amd_max3(T __a, T __b, T __c) { return max(max(__a, __b), __c); } \
    __BUILTIN T amd_median3(T __a, T __b, T __c) { return max(min(__a, __b), min(max(__a, __b), __c)); }

// Each of the four sums is over the bytes of b and the next four bytes of a, and is added to a quarter of c.
#define __QUARTER(n, sum, i) \
    (convert_ulong##n(sum(convert_uint##n(__a >> 8 * i), __b, convert_uint##n(__c >> 16 * i)) & 0xffffu) << 16 * i)
#define __QUAD(n, name, sum) \
    __BUILTIN ulong##n name(ulong##n __a, uint##n __b, ulong##n __c) { \
        return __QUARTER(n, sum, 0) | __QUARTER(n, sum, 1) | __QUARTER(n, sum, 2) | __QUARTER(n, sum, 3); \
    }

#define __OF_WIDTH(n) \
    __BUILTIN uint##n amd_bitalign(uint##n __a, uint##n __b, uint##n __c) { \
        return convert_uint##n(upsample(__a, __b) >> convert_ulong##n(__c & 31u)); \
    } \
    __BUILTIN uint##n amd_bytealign(uint##n __a, uint##n __b, uint##n __c) { return amd_bitalign(__a, __b, __c << 3); } \
    __BUILTIN uint##n amd_lerp(uint##n __a, uint##n __b, uint##n __c) { \
        return (__a & __b) + ((__a ^ __b) >> 1 & 0x7f7f7f7fu) + ((__a ^ __b) & __c & 0x01010101u); \
    } \
    __BUILTIN uint##n amd_sad(uint##n __a, uint##n __b, uint##n __c) { return __c + __OVER_BYTES(__DISTANCE, __a, __b); } \
    __BUILTIN uint##n amd_sadhi(uint##n __a, uint##n __b, uint##n __c) { \
        return __c + (__OVER_BYTES(__DISTANCE, __a, __b) << 16); \
    } \
    __BUILTIN uint##n amd_msad(uint##n __a, uint##n __b, uint##n __c) { \
        return __c + __OVER_BYTES(__MASKED_DISTANCE, __a, __b); \
    } \
    __BUILTIN uint##n amd_sadw(uint##n __a, uint##n __b, uint##n __c) { \
        return __c + abs_diff(__a & 0xffffu, __b & 0xffffu) + abs_diff(__a >> 16, __b >> 16); \
    } \
    __BUILTIN uint##n amd_sadd(uint##n __a, uint##n __b, uint##n __c) { return __c + abs_diff(__a, __b); } \
    __BUILTIN uint##n amd_bfm(uint##n __a, uint##n __b) { return (((uint##n)1 << __a) - 1u) << __b; } \
    __BUILTIN uint##n amd_bfe(uint##n __a, uint##n __b, uint##n __c) { return __a >> __b & amd_bfm(__c, (uint##n)0); } \
    __BUILTIN int##n amd_bfe(int##n __a, uint##n __b, uint##n __c) { \
        int##n __spare = 32 - as_int##n(__c & 31u); \
        return __spare == 32 ? 0 : as_int##n(as_uint##n(__a >> as_int##n(__b)) << as_uint##n(__spare)) >> __spare; \
    } \
    __QUAD(n, amd_qsad, amd_sad) __QUAD(n, amd_mqsad, amd_msad) \
    __UNPACK(n, 0) __UNPACK(n, 1) __UNPACK(n, 2) __UNPACK(n, 3) \
    __OF_THREE(uint##n) __OF_THREE(int##n) __OF_THREE(float##n)
__OF_WIDTH() __OF_WIDTH(2) __OF_WIDTH(3) __OF_WIDTH(4) __OF_WIDTH(8) __OF_WIDTH(16)

__BUILTIN uint amd_pack(float4 __a) { return as_uint(convert_uchar4_sat_rte(__a)); }
__BUILTIN uint amd_sad4(uint4 __a, uint4 __b, uint __c) {
    uint4 __sums = amd_sad(__a, __b, (uint4)0);
    return __c + __sums.s0 + __sums.s1 + __sums.s2 + __sums.s3;
}

#undef __BUILTIN
#undef __BYTE
#undef __DISTANCE
#undef __MASKED_DISTANCE
#undef __OF_THREE
#undef __OF_WIDTH
#undef __OVER_BYTES
#undef __QUAD
#undef __QUARTER
#undef __UNPACK
#endif
