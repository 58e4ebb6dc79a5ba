// Rewrites valid source on which llvm-spirv aborts. Read only on a second attempt, because a program may use these
// names for its own purposes.
#pragma clang system_header

// The flags, order and scope of a barrier or fence must be constants there. The strongest ones serve for any.
#define __scoria_constant_or(value, strongest) \
    __builtin_choose_expr(__builtin_constant_p(value), (value), ((void)(value), (strongest)))
#define __scoria_fence(flags) __scoria_constant_or(flags, CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE | 4)
#define __scoria_fence_and_scope(flags, scope) __scoria_fence(flags), __scoria_constant_or(scope, memory_scope_device)
#define __scoria_third(first, second, third, ...) third
#define __scoria_barrier_arguments(...) \
    __scoria_third(__VA_ARGS__, __scoria_fence_and_scope, __scoria_fence, )(__VA_ARGS__)

#define barrier(flags) barrier(__scoria_fence(flags))
#define work_group_barrier(...) work_group_barrier(__scoria_barrier_arguments(__VA_ARGS__))
#define sub_group_barrier(...) sub_group_barrier(__scoria_barrier_arguments(__VA_ARGS__))
#define mem_fence(flags) mem_fence(__scoria_fence(flags))
#define read_mem_fence(flags) read_mem_fence(__scoria_fence(flags))
#define write_mem_fence(flags) write_mem_fence(__scoria_fence(flags))
#define atomic_work_item_fence(flags, order, scope)                                              \
    atomic_work_item_fence(__scoria_fence(flags), __scoria_constant_or(order, __ATOMIC_SEQ_CST), \
                           __scoria_constant_or(scope, memory_scope_device))

// A compare-and-exchange must be of integers there. It compares bits, so one on a float's bits is the same.
#ifdef __opencl_c_generic_address_space
#define __scoria_exchange_as(T, Bits)                                                                                 \
    static inline bool __attribute__((overloadable)) __scoria_exchange(                                               \
        volatile atomic_##T *object, T *expected, T desired, memory_order success, memory_order failure,              \
        memory_scope scope) {                                                                                         \
        return atomic_compare_exchange_strong_explicit((volatile atomic_##Bits *)object, (Bits *)expected,            \
                                                       as_##Bits(desired), success, failure, scope);                  \
    }
__scoria_exchange_as(int, int)
__scoria_exchange_as(uint, uint)
__scoria_exchange_as(float, uint)
#if defined(cl_khr_int64_base_atomics) && defined(cl_khr_int64_extended_atomics)
__scoria_exchange_as(long, long)
__scoria_exchange_as(ulong, ulong)
#ifdef cl_khr_fp64
__scoria_exchange_as(double, ulong)
#endif
#endif

#define __scoria_exchange_six(a, b, c, d, e, f, ...) __scoria_exchange(a, b, c, d, e, f)
#define atomic_compare_exchange_strong_explicit(...) __scoria_exchange_six(__VA_ARGS__, memory_scope_device, )
#define atomic_compare_exchange_weak_explicit(...) __scoria_exchange_six(__VA_ARGS__, memory_scope_device, )
#define atomic_compare_exchange_strong(...) \
    __scoria_exchange(__VA_ARGS__, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST, memory_scope_device)
#define atomic_compare_exchange_weak(...) atomic_compare_exchange_strong(__VA_ARGS__)
#endif
