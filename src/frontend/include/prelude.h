// Read after clang's own header and before every program.
#pragma clang system_header

// A reserve id carries a valid bit, so the null one is zero where clang's header has all-ones.
#ifdef CLK_NULL_RESERVE_ID
#undef CLK_NULL_RESERVE_ID
#define CLK_NULL_RESERVE_ID (__builtin_astype((void *)0, reserve_id_t))
#endif

// llvm-spirv takes any overloaded function with a name like a builtin's (`dot`, `convert_colour`) for that builtin,
// even if the program defines it. Inlining leaves it no call to misread.
#define overloadable overloadable, __always_inline__
#define __overloadable__ __overloadable__, __always_inline__

// SPIR-V's hint has no sign, and clGetKernelInfo must give the type back.
#define __scoria_text(...) #__VA_ARGS__
#define vec_type_hint(T) vec_type_hint(T), __annotate__("vec_type_hint=" __scoria_text(T))

// llvm-spirv does not know the packed dot products.
#ifdef __opencl_c_integer_dot_product_input_4x8bit_packed
#define __scoria_u(x) as_uchar4((uint)(x))
#define __scoria_s(x) as_char4((uint)(x))
#define dot_4x8packed_uu_uint(a, b) dot(__scoria_u(a), __scoria_u(b))
#define dot_4x8packed_ss_int(a, b) dot(__scoria_s(a), __scoria_s(b))
#define dot_4x8packed_us_int(a, b) dot(__scoria_u(a), __scoria_s(b))
#define dot_4x8packed_su_int(a, b) dot(__scoria_s(a), __scoria_u(b))
#define dot_acc_sat_4x8packed_uu_uint(a, b, sum) dot_acc_sat(__scoria_u(a), __scoria_u(b), (uint)(sum))
#define dot_acc_sat_4x8packed_ss_int(a, b, sum) dot_acc_sat(__scoria_s(a), __scoria_s(b), (int)(sum))
#define dot_acc_sat_4x8packed_us_int(a, b, sum) dot_acc_sat(__scoria_u(a), __scoria_s(b), (int)(sum))
#define dot_acc_sat_4x8packed_su_int(a, b, sum) dot_acc_sat(__scoria_s(a), __scoria_u(b), (int)(sum))
#endif
