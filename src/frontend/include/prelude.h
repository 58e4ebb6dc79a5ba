// Read after clang's own header and before every program. It may define only names that OpenCL C itself defines.
#pragma clang system_header

// A reserve id carries a valid bit, so the null one is zero where clang's header has all-ones.
#ifdef CLK_NULL_RESERVE_ID
#undef CLK_NULL_RESERVE_ID
#define CLK_NULL_RESERVE_ID (__builtin_astype((void *)0, reserve_id_t))
#endif

// Older headers lack this channel type.
#ifndef CLK_UNORM_INT_101010_2
#define CLK_UNORM_INT_101010_2 0x10E0
#endif
