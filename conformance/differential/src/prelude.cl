#pragma OPENCL FP_CONTRACT OFF

// Memory that may be read and written as any type.
typedef union {
    uint words[8];
    uchar bytes[32];
    short shorts[16];
    ulong longs[4];
    ushort4 quads[4];
    struct {
        char c[2];
        ushort s;
        int i;
        long l;
        uint2 v[2];
    } fields;
} __attribute__((aligned(32))) Bag;

#define ANY(T) typedef T __attribute__((may_alias)) any_##T;
#define ANY_VECTORS(T) ANY(T) ANY(T##2) ANY(T##4)
ANY_VECTORS(char) ANY_VECTORS(uchar) ANY_VECTORS(short) ANY_VECTORS(ushort)
ANY_VECTORS(int) ANY_VECTORS(uint) ANY_VECTORS(long) ANY_VECTORS(ulong)

// A double with the sign and the fraction of `bits`. One in four is a zero or a power of two.
#define REAL(bits, exponent) real_from(bits, (ulong)exponent << 52)
double real_from(ulong bits, ulong exponent) {
    ulong fraction = bits % 4 ? bits * 0x9e3779b97f4a7c15ul >> 12 : 0;
    return as_double(bits >> 2 << 63 | exponent | fraction);
}

// A NaN's bits are not specified.
ulong digest(double x) { return x == x ? as_ulong(x) ^ as_ulong(x) >> 29 ^ as_ulong(x) >> 56 : 1; }

uint digest_single(float x) { return x == x ? as_uint(x) ^ as_uint(x) >> 13 ^ as_uint(x) >> 24 : 1; }

// A float of either sign from 1/8 to 32, or a zero. What a few operations make of these is never denormal.
float single_from(uint bits) {
    return as_float(bits >> 4 << 31 | (bits % 16 ? (124 + bits % 8) << 23 | bits * 0x9e3779b9u >> 9 : 0));
}

float tamed(float x) { return fabs(x) > 0x1p-10f && fabs(x) < 0x1p10f ? x : 1.5f; }

// Arithmetic on halves gives what that on floats does once it is rounded, so a device without them has the same results.
#ifdef cl_khr_fp16
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#define ROUNDED(x) ((half)(x))
#else
#define ROUNDED(x) rounded(x)
float rounded(float x) {
    ushort bits;
    vstore_half(x, 0, (private half *)&bits);
    return vload_half(0, (private half *)&bits);
}
#endif

// No sum or product of two such halves is denormal.
#define HALF(x) ROUNDED(not_tiny(x))
float not_tiny(float x) { return fabs(x) < 0x1p-4f ? 0 : x; }

// An argument by value.
typedef struct {
    int one[1];
    short three[3];
    ulong wide;
} Terms;

#define MIX(x) (hash = (hash ^ (ulong)(x)) * 0x100000001b3ul + (hash >> 29))
