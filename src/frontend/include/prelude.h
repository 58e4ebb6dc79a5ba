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
