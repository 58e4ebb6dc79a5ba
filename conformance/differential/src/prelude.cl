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

#define MIX(x) (hash = (hash ^ (ulong)(x)) * 0x100000001b3ul + (hash >> 29))
