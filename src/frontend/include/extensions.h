// The builtins of extensions that some versions of clang do not declare. It is read only for source that needs one,
// after prelude.h. Its own macros have reserved names, and are gone at its end.

#define __BUILTIN __attribute__((overloadable, convergent))

#ifdef cl_khr_fp16
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#define __IF_HALF(...) __VA_ARGS__
#else
#define __IF_HALF(...)
#endif
#ifdef cl_khr_fp64
#define __IF_DOUBLE(...) __VA_ARGS__
#else
#define __IF_DOUBLE(...)
#endif

#ifdef cl_khr_kernel_clock
#define __CLOCK(scope) \
    ulong __BUILTIN clock_read_##scope(void); \
    uint2 __BUILTIN clock_read_hilo_##scope(void);
#ifdef __opencl_c_kernel_clock_scope_device
__CLOCK(device)
#endif
#ifdef __opencl_c_kernel_clock_scope_work_group
__CLOCK(work_group)
#endif
#ifdef __opencl_c_kernel_clock_scope_sub_group
__CLOCK(sub_group)
#endif
#endif

#ifdef cl_khr_async_work_group_copy_fence
void __BUILTIN async_work_group_copy_fence(cl_mem_fence_flags);
#endif

#ifdef cl_khr_extended_async_copies
#define __COPIES(to, from) \
    event_t __BUILTIN async_work_group_copy_2D2D(to void *, size_t, const from void *, size_t, size_t, size_t, size_t, \
                                                 size_t, size_t, event_t); \
    event_t __BUILTIN async_work_group_copy_3D3D(to void *, size_t, const from void *, size_t, size_t, size_t, size_t, \
                                                 size_t, size_t, size_t, size_t, size_t, event_t);
__COPIES(__local, __global)
__COPIES(__global, __local)
#endif

#ifdef cl_khr_work_group_uniform_arithmetic
#define __OVER_GROUP(T, how) \
    T __BUILTIN work_group_reduce_##how(T); \
    T __BUILTIN work_group_scan_inclusive_##how(T); \
    T __BUILTIN work_group_scan_exclusive_##how(T);
#define __OF_INTEGERS(T) __OVER_GROUP(T, mul) __OVER_GROUP(T, and) __OVER_GROUP(T, or) __OVER_GROUP(T, xor)
__OF_INTEGERS(int) __OF_INTEGERS(uint) __OF_INTEGERS(long) __OF_INTEGERS(ulong)
__OVER_GROUP(float, mul) __IF_HALF(__OVER_GROUP(half, mul)) __IF_DOUBLE(__OVER_GROUP(double, mul))
__OVER_GROUP(int, logical_and) __OVER_GROUP(int, logical_or) __OVER_GROUP(int, logical_xor)
#endif

// Scoria has the forms for char, short and long wherever it has this extension.
#ifdef cl_intel_subgroups
#define __SHUFFLES(T) \
    T __BUILTIN intel_sub_group_shuffle(T, uint); \
    T __BUILTIN intel_sub_group_shuffle_xor(T, uint); \
    T __BUILTIN intel_sub_group_shuffle_down(T, T, uint); \
    T __BUILTIN intel_sub_group_shuffle_up(T, T, uint);
#define __VECTORS(T) __SHUFFLES(T) __SHUFFLES(T##2) __SHUFFLES(T##3) __SHUFFLES(T##4) __SHUFFLES(T##8) __SHUFFLES(T##16)
__VECTORS(char) __VECTORS(uchar) __VECTORS(short) __VECTORS(ushort) __VECTORS(int) __VECTORS(uint) __VECTORS(float)
// The extension has only scalars of these. Source that shuffles a vector of its own real type needs the rest.
__VECTORS(long) __VECTORS(ulong) __IF_HALF(__VECTORS(half)) __IF_DOUBLE(__VECTORS(double))

#if defined(__opencl_c_read_write_images)
#define __IF_READ_WRITE(...) __VA_ARGS__
#else
#define __IF_READ_WRITE(...)
#endif
#define __BLOCK(T, suffix, n) \
    T##n __BUILTIN intel_sub_group_block_read##suffix##n(const __global T *); \
    T##n __BUILTIN intel_sub_group_block_read##suffix##n(__read_only image2d_t, int2); \
    void __BUILTIN intel_sub_group_block_write##suffix##n(__global T *, T##n); \
    void __BUILTIN intel_sub_group_block_write##suffix##n(__write_only image2d_t, int2, T##n); \
    __IF_READ_WRITE(T##n __BUILTIN intel_sub_group_block_read##suffix##n(__read_write image2d_t, int2); \
                    void __BUILTIN intel_sub_group_block_write##suffix##n(__read_write image2d_t, int2, T##n);)
#define __BLOCKS(T, suffix) __BLOCK(T, suffix, ) __BLOCK(T, suffix, 2) __BLOCK(T, suffix, 4) __BLOCK(T, suffix, 8)
__BLOCKS(uint, ) __BLOCKS(uint, _ui) __BLOCKS(ulong, _ul) __BLOCKS(ushort, _us) __BLOCKS(uchar, _uc)
__BLOCK(ushort, _us, 16) __BLOCK(uchar, _uc, 16)

// These are the functions of cl_khr_subgroup_extended_types by other names.
#define __ALIAS(T, name) static inline T __BUILTIN intel_sub_group_##name(T __x) { return sub_group_##name(__x); }
#define __ALIASES(T, how) __ALIAS(T, reduce##how) __ALIAS(T, scan_inclusive##how) __ALIAS(T, scan_exclusive##how)
#define __OF_NARROW(T) \
    __ALIASES(T, _add) __ALIASES(T, _min) __ALIASES(T, _max) \
    static inline T __BUILTIN intel_sub_group_broadcast(T __x, uint __id) { return sub_group_broadcast(__x, __id); }
__OF_NARROW(char) __OF_NARROW(uchar) __OF_NARROW(short) __OF_NARROW(ushort)
#endif

#ifdef cl_khr_fp16
#pragma OPENCL EXTENSION cl_khr_fp16 : disable
#endif
#undef __ALIAS
#undef __ALIASES
#undef __BLOCK
#undef __BLOCKS
#undef __BUILTIN
#undef __CLOCK
#undef __COPIES
#undef __IF_DOUBLE
#undef __IF_HALF
#undef __IF_READ_WRITE
#undef __OF_INTEGERS
#undef __OF_NARROW
#undef __OVER_GROUP
#undef __SHUFFLES
#undef __VECTORS
