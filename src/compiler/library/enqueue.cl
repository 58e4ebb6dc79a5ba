// The queue buffer through which kernels enqueue others; src/abi/device_queues.rs has its layout.

#define QUEUES 4
#define EVENTS 8192
#define MARKER 0xffff
#define NO_EVENT ULONG_MAX
#define HAS_EMPTY_LOCAL ULONG_MAX

typedef struct {
    uint start, capacity, claimed, filled;
} DeviceQueue;

typedef struct {
    uint references;
    int status;
    ulong report_to, times[2];
} DeviceEvent;

typedef struct {
    uint default_queue, gives_causes, free_events, taken_events;
    DeviceQueue queues[QUEUES];
    uint unused[12], free[EVENTS];
    DeviceEvent events[EVENTS];
} QueueBuffer;

#define RANGE \
    uint dimensions, ulong offset0, ulong offset1, ulong offset2, ulong global0, ulong global1, ulong global2, \
        ulong local0, ulong local1, ulong local2

// Gives the dimensions that a range lacks their values, and leaves `local0` zero if any local size is.
#define COMPLETE_RANGE \
    offset1 = dimensions > 1 ? offset1 : 0, offset2 = dimensions > 2 ? offset2 : 0; \
    global1 = dimensions > 1 ? global1 : 1, global2 = dimensions > 2 ? global2 : 1; \
    local1 = dimensions > 1 ? local1 : 1, local2 = dimensions > 2 ? local2 : 1; \
    local0 = (local1 == 0 | local2 == 0) ? 0 : local0

uint __largest_group(ulong block) { return block >> 16 & 0xffff; }

uint __simd_width(ulong block) { return block >> 56; }

uint __most_subgroups(ulong block, uint size) { return (__largest_group(block) + size - 1) / size; }

uint __group_of_subgroups(ulong block, uint size, uint count) {
    return count <= __largest_group(block) / size ? count * size : 0;
}

uint __subgroups_of_range(ulong block, uint size, RANGE) {
    COMPLETE_RANGE;
    ulong items = local0 != 0 ? local0 * local1 * local2 : global0 * global1 * global2;
    return ((items < __largest_group(block) ? (uint)items : __largest_group(block)) + size - 1) / size;
}

ulong __default_queue(global QueueBuffer *queue_buffer) { return queue_buffer->default_queue; }

// Once all are taken the count stops, so that it cannot wrap.
ulong __create_event(global QueueBuffer *queue_buffer) {
    if (atomic_add(&queue_buffer->taken_events, 0) >= queue_buffer->free_events) return NO_EVENT;
    uint turn = atomic_add(&queue_buffer->taken_events, 1);
    if (turn >= queue_buffer->free_events) return NO_EVENT;
    uint handle = queue_buffer->free[turn];
    atomic_add(&queue_buffer->events[handle - 1].references, 1);
    return handle;
}

uint __event_is_valid(global QueueBuffer *queue_buffer, ulong event) {
    return event - 1 < EVENTS && atomic_add(&queue_buffer->events[event - 1].references, 0) != 0;
}

void __count_event(global QueueBuffer *queue_buffer, ulong event, uint step) {
    if (event - 1 < EVENTS) atomic_add(&queue_buffer->events[event - 1].references, step);
}

void __set_event(global QueueBuffer *queue_buffer, ulong event, int status) {
    if (event - 1 < EVENTS & status <= 0) atomic_xchg(&queue_buffer->events[event - 1].status, status);
}

void __capture_event(global QueueBuffer *queue_buffer, ulong event, ulong *to) {
    if (event - 1 >= EVENTS) return;
    global DeviceEvent *own = &queue_buffer->events[event - 1];
    if (atomic_add(&own->status, 0) > 0) {
        own->report_to = (ulong)(global ulong *)to;
    } else {
        to[0] = own->times[0];
        to[1] = own->times[1];
    }
}

// Adds the size of a `local` argument to those of the others. No sum of them wraps.
ulong __add_local(ulong sum, ulong size) {
    return (sum == HAS_EMPTY_LOCAL | size == 0) ? HAS_EMPTY_LOCAL : sum + (size < UINT_MAX ? size : UINT_MAX);
}

HELPER bool product_wraps(ulong a, ulong b) { return __u_mul_hi_i64(a, b) != 0; }

// Writes a record up to its last `payload` words. Gives the word of the queue buffer at which those go, or an error.
int __enqueue(global QueueBuffer *queue_buffer, uint parent, ulong queue, ulong block, uint waits, const ulong *wait_list,
              ulong *event_to, ulong local_bytes, uint payload, RANGE) {
    COMPLETE_RANGE;
    int cause = 0;
    bool is_bad = dimensions - 1 > 2 | offset0 > ~global0 | offset1 > ~global1 | offset2 > ~global2;
    is_bad |= product_wraps(global0, global1) | product_wraps(global0 * global1, global2);
    if (local0 != 0) {
        is_bad |= (local0 | local1 | local2) > 0xffff | local0 * local1 * local2 > __largest_group(block);
        if (block >> 55 & 1) is_bad |= (global0 % local0 | global1 % local1 | global2 % local2) != 0;
    }
    if (local_bytes > (block >> 32 & 0x7fffff)) cause = CLK_OUT_OF_RESOURCES;
    if (local_bytes == HAS_EMPTY_LOCAL) cause = CLK_INVALID_ARG_SIZE;
    if (is_bad) cause = CLK_INVALID_NDRANGE;

    is_bad = (waits == 0) != (wait_list == 0) | waits > EVENTS | (waits == 0 & (block & 0xffff) == MARKER);
    for (uint index = 0; !is_bad && index < waits; index++) is_bad = !__event_is_valid(queue_buffer, wait_list[index]);
    if (is_bad) cause = CLK_INVALID_EVENT_WAIT_LIST;

    global DeviceQueue *own = &queue_buffer->queues[(queue - 1) % QUEUES];
    if (queue - 1 >= QUEUES | own->start == 0) cause = CLK_INVALID_QUEUE;

    // The same holds for these counts as for that of events.
    if (cause == 0 && atomic_add(&own->claimed, 0) > own->capacity) cause = CLK_DEVICE_QUEUE_FULL;
    ulong event = cause == 0 & event_to != 0 ? __create_event(queue_buffer) : 0;
    if (event == NO_EVENT) cause = CLK_EVENT_ALLOCATION_FAILURE;
    uint words = 12 + waits + payload, start = cause == 0 ? atomic_add(&own->claimed, words) : 0;
    if (cause == 0 & start + words > own->capacity) {
        __count_event(queue_buffer, event, -1);
        cause = CLK_DEVICE_QUEUE_FULL;
    }
    if (cause != 0) return queue_buffer->gives_causes ? cause : CLK_ENQUEUE_FAILURE;

    atomic_add(&own->filled, words);
    start += own->start;
    global ulong *record = (global ulong *)queue_buffer + start;
    record[0] = words | (block & 0xffff) << 32;
    record[1] = parent | event << 32;
    record[2] = waits | (ulong)dimensions << 32;
    record[3] = offset0, record[4] = offset1, record[5] = offset2;
    record[6] = global0, record[7] = global1, record[8] = global2;
    record[9] = local0, record[10] = local1, record[11] = local2;
    for (uint index = 0; index < waits; index++) record[12 + index] = wait_list[index];
    // It may replace an event of the wait list.
    if (event_to != 0) *event_to = event;
    return start + 12 + waits;
}

#undef QUEUES
#undef EVENTS
#undef MARKER
#undef NO_EVENT
#undef HAS_EMPTY_LOCAL
#undef RANGE
#undef COMPLETE_RANGE
