// Read after clang's own header and before every program. It may define only names that OpenCL C itself defines
// or reserves.
#pragma clang system_header

// A reserve id carries a valid bit, so the null one is zero where clang's header has all-ones.
#ifdef CLK_NULL_RESERVE_ID
#undef CLK_NULL_RESERVE_ID
#define CLK_NULL_RESERVE_ID (__builtin_astype((void *)0, reserve_id_t))
#endif

// From version 17 clang makes invalid code of its own definition, or crashes. It has these bits in every version.
#if defined(CLK_NULL_EVENT) && defined(__opencl_c_device_enqueue)
#undef CLK_NULL_EVENT
clk_event_t __scoria_event(ulong) __asm__("scoria.reinterpret.event");
#define CLK_NULL_EVENT (__scoria_event(~0ul))
#endif

// Clang's own is the number 0, and version 22 crashes on comparing a queue with that.
#if defined(CLK_NULL_QUEUE) && defined(__opencl_c_device_enqueue)
#undef CLK_NULL_QUEUE
queue_t __scoria_queue(ulong) __asm__("scoria.reinterpret.queue");
#define CLK_NULL_QUEUE (__scoria_queue(0))
#endif

// Older headers lack this channel type.
#ifndef CLK_UNORM_INT_101010_2
#define CLK_UNORM_INT_101010_2 0x10E0
#endif
