// Names that follow WIDTH, the number of bits in the type for which a template is being included.

#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#pragma OPENCL FP_CONTRACT OFF

// Conditions are joined with & and |, as && and || would branch.
#pragma clang diagnostic ignored "-Wbitwise-conditional-parentheses"

// A function that only the library calls. Overloading lets a template define it once for each type.
#define HELPER static __attribute__((overloadable))

#define PASTE(a, b) a##b
#define JOIN(a, b) PASTE(a, b)

// F(sin) is __sin_f32 and I(clz) is __clz_i32; IR_F and IR_I name the device's instructions likewise.
#define F(name) JOIN(__##name##_f, WIDTH)
#define I(name) JOIN(__##name##_i, WIDTH)
#define IR_F(name) JOIN(__ir_##name##_f, WIDTH)
#define IR_I(name) JOIN(__ir_##name##_i, WIDTH)

#define BY_WIDTH(narrow, wide) JOIN(BY_WIDTH_, WIDTH)(narrow, wide)
#define BY_WIDTH_32(narrow, wide) narrow
#define BY_WIDTH_64(narrow, wide) wide

typedef char s8;
typedef uchar u8;
typedef short s16;
typedef ushort u16;
typedef int s32;
typedef uint u32;
typedef long s64;
typedef ulong u64;
typedef half f16;
typedef float f32;
typedef double f64;

#define word JOIN(u, WIDTH)
#define sword JOIN(s, WIDTH)
#define real JOIN(f, WIDTH)
#define real2 BY_WIDTH(float2, double2)
#define real3 BY_WIDTH(float3, double3)
#define real4 BY_WIDTH(float4, double4)

// An unevaluated sum, `hi + lo`, with about twice the precision of a `real`.
#define pair real2

#define SIGN_BIT ((word)((word)1 << (WIDTH - 1)))
#define FRACTION_BITS BY_WIDTH(23, 52)
#define BIAS BY_WIDTH(127, 1023)
#define IMPLICIT_BIT ((word)1 << FRACTION_BITS)
#define INFINITY_BITS (SIGN_BIT - IMPLICIT_BIT)
#define MIN_NORMAL BY_WIDTH(0x1p-126f, 0x1p-1022)
#define EPSILON BY_WIDTH(0x1p-23f, 0x1p-52)
#define INFINITE ((real)__builtin_inff())
#define NOT_A_NUMBER ((real)__builtin_nanf(""))

// Adding this to a small number rounds it to an integer, which the low bits of the sum then hold.
#define ROUNDER BY_WIDTH(0x1.8p23f, 0x1.8p52)

// SPIR-V's FPRoundingMode.
enum { TO_NEAREST_EVEN, TOWARD_ZERO, TOWARD_POSITIVE, TOWARD_NEGATIVE };
