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
