// Hands out the slots of a pipe; the compiler copies the packets. docs/pipes.md explains the scheme.
//
// Within one kernel only one of the two counters moves, so the room for its end is fixed when the kernel starts and
// only ever shrinks. Nothing here waits for another work-item.

// src/abi/pipe.rs writes the header.
typedef struct {
    uint packet_size;
    uint capacity;
    // The counters count modulo this multiple of the capacity.
    uint period;
    // 2^32 / capacity, rounded down.
    uint reciprocal;
    // The packets read, and written. Each has a cache line to itself, away from the fields that never change.
    struct __attribute__((aligned(64))) {
        uint count;
        // What the count is to become, after a kernel whose claims went by position.
        uint next;
    } ends[2];
} Pipe;

// One end of a pipe, as a kernel finds it.
typedef struct {
    volatile global uint *counter;
    // The counter may go up to one lap past this.
    uint anchor;
    uint capacity;
    uint period;
    uint reciprocal;
} End;

// A reserve id holds the first slot in bits 0-30 and the number of packets in bits 32-62. Bit 31 is set and bit 63 is
// not, so neither 0 nor all-ones, which stock clang headers make of the null id, is ever valid.
#define VALID 0x80000000ul
#define NO_SLOT (-1)
// Larger reservations are not pooled, so that a sub-group's sum cannot overflow.
#define MAX_POOLED (1u << 20)
// The most that each work-item may add to a counter beyond its room. src/abi/pipe.rs leaves space for it.
#define MAX_OVERSHOOT 16

// Who makes a claim, and the ways to make one. src/lower/pipes.rs has the same numbers.
enum { WORK_ITEM, WORK_GROUP, SUB_GROUP, QUERY };
enum { BY_EXCHANGING, BY_ADDING, BY_POSITION };

HELPER End open_end(global Pipe *ring, int writes) {
    uint anchor = ring->ends[!writes].count, capacity = ring->capacity, period = ring->period;
    // A reader starts up to a lap behind the writers' counter, so its anchor is put a lap back.
    if (!writes) anchor = anchor >= capacity ? anchor - capacity : anchor + (period - capacity);
    return (End){&ring->ends[writes].count, anchor, capacity, period, ring->reciprocal};
}

// How many packets can be claimed when the counter reads `count`. It may be past the period, if the work-item that took
// it there has yet to bring it back, and past the limit, if one has yet to return what it could not have.
HELPER uint room(End end, uint count) {
    count -= count >= end.period ? end.period : 0;
    uint ahead = count - end.anchor + (count < end.anchor ? end.period : 0);
    return end.capacity - __ir_umin_i32(ahead, end.capacity);
}

HELPER uint peek(End end) {
    return atomic_load_explicit((volatile atomic_uint *)end.counter, memory_order_relaxed, memory_scope_work_group);
}

HELPER uint wrapped(uint slot, uint capacity) { return slot - (slot >= capacity ? capacity : 0); }

HELPER uint slot_at(End end, uint count) {
    return wrapped(count - __ir_umulhi_i32(count, end.reciprocal) * end.capacity, end.capacity);
}

// What to take off the counter after claiming `packets` at `count`: the one claim that passes the period undoes it.
HELPER uint lap_to_undo(End end, uint count, uint packets) {
    return (count < end.period) & (count + packets >= end.period) ? end.period : 0;
}

// Claims all of `packets` or none. Gives the first slot.
HELPER int claim_all(End end, uint packets) {
    uint count = peek(end);
    for (;;) {
        if (room(end, count) < packets) return NO_SLOT;
        uint found = atomic_cmpxchg(end.counter, count, count + packets);
        if (found == count) break;
        count = found;
    }
    uint lap = lap_to_undo(end, count, packets);
    if (lap != 0) atomic_sub(end.counter, lap);
    return slot_at(end, count);
}

// Pooling hands a result from one lane to the rest, after a branch that only some of the sub-group may have come to.
HELPER bool can_pool(global Pipe *ring) {
    return __target_subgroups() && __target_lanes_reconverge() && __ir_subgroup_all_equal_i64((ulong)ring);
}

// Claims `packets` for each work-item, with one addition for them all if it `pools`. The counter overshoots only when
// less room than that is left. So it misleads nobody if `packets` is 1, or no claim is for another number.
HELPER int claim_by_adding(End end, uint packets, bool pools) {
    uint rank = 0, asked = packets, count = 0;
    if (pools) {
        rank = __ir_subgroup_rank();
        asked *= __ir_subgroup_count();
    }
    if (rank == 0) count = atomic_add(end.counter, asked);
    if (pools) count = __ir_subgroup_first_i32(count);
    uint granted = __ir_umin_i32(asked, room(end, count));
    if (packets > 1 && granted != asked) granted -= granted % packets;
    uint undo = asked - granted + lap_to_undo(end, count, granted);
    // The rare test stands alone, so that a whole sub-group can skip the rest.
    if (undo != 0 && (!pools || __ir_subgroup_elect())) atomic_sub(end.counter, undo);
    return rank * packets < granted ? (int)slot_at(end, count + rank * packets) : NO_SLOT;
}

// Gives each of so many `claimants` the slots that its `position` among them decides. The counter stands still, and the
// launcher advances it afterwards to what the launch's first work-item leaves beside it.
HELPER int claim_by_position(global Pipe *ring, int writes, uint packets, uint position, uint claimants) {
    End end = open_end(ring, writes);
    uint count = ring->ends[writes].count;
    uint served = packets == 0 ? claimants : __ir_umin_i32(claimants, room(end, count) / packets);
    if (get_global_linear_id() == 0)
        ring->ends[writes].next = count + served * packets - lap_to_undo(end, count, served * packets);
    return position < served ? (int)wrapped(slot_at(end, count) + position * packets, end.capacity) : NO_SLOT;
}

HELPER int claim_by_global_id(global Pipe *ring, int writes, uint packets) {
    uint work_items = get_global_size(0) * get_global_size(1) * get_global_size(2);
    return claim_by_position(ring, writes, packets, get_global_linear_id(), work_items);
}

int __pipe_claim(global Pipe *ring, int writes) {
    if (__ir_pipe_claim(ring, writes, 1, WORK_ITEM) == BY_POSITION) return claim_by_global_id(ring, writes, 1);
    return claim_by_adding(open_end(ring, writes), 1, can_pool(ring));
}

// Whether a claim that `work_items` make together can be made by adding.
HELPER bool can_add(int way, uint packets, uint work_items) {
    return way == BY_ADDING && packets - 1 < MAX_OVERSHOOT * work_items;
}

HELPER ulong reserve_id(int slot, uint packets) { return slot == NO_SLOT ? 0 : (ulong)packets << 32 | VALID | (uint)slot; }

ulong __pipe_reserve_one(global Pipe *ring, int writes, uint packets) {
    return reserve_id(__pipe_claim(ring, writes), packets);
}

// A sub-group asks for the sum of its reservations first. If that does not fit, each work-item tries for its own.
ulong __pipe_reserve(global Pipe *ring, int writes, uint packets) {
    int way = __ir_pipe_claim(ring, writes, packets, WORK_ITEM);
    if (way == BY_POSITION) return reserve_id(claim_by_global_id(ring, writes, packets), packets);
    End end = open_end(ring, writes);
    if (can_add(way, packets, 1)) return reserve_id(claim_by_adding(end, packets, can_pool(ring)), packets);
    int slot = NO_SLOT;
    if (can_pool(ring)) {
        uint share = __ir_umin_i32(packets, MAX_POOLED);
        uint before = sub_group_scan_exclusive_add(share), total = sub_group_reduce_add(share);
        if (__ir_subgroup_elect() & (total < MAX_POOLED)) slot = claim_all(end, total);
        slot = __ir_subgroup_first_i32(slot);
        slot = slot == NO_SLOT ? NO_SLOT : (int)wrapped(slot + before, end.capacity);
    }
    if (slot == NO_SLOT) slot = claim_all(end, packets);
    return reserve_id(slot, packets);
}

HELPER int claim_for(uint work_items, int way, global Pipe *ring, int writes, uint packets) {
    End end = open_end(ring, writes);
    return can_add(way, packets, work_items) ? claim_by_adding(end, packets, false) : claim_all(end, packets);
}

ulong __pipe_subgroup_reserve(global Pipe *ring, int writes, uint packets) {
    int slot = NO_SLOT, way = __ir_pipe_claim(ring, writes, packets, SUB_GROUP);
    if (__ir_subgroup_elect()) slot = claim_for(get_sub_group_size(), way, ring, writes, packets);
    rejoin_subgroup();
    return reserve_id(__ir_subgroup_first_i32(slot), packets);
}

ulong __pipe_group_reserve(global Pipe *ring, int writes, uint packets) {
    int slot = NO_SLOT, way = __ir_pipe_claim(ring, writes, packets, WORK_GROUP);
    if (way == BY_POSITION) {
        uint width = get_num_groups(0), height = get_num_groups(1);
        uint position = ((uint)get_group_id(2) * height + (uint)get_group_id(1)) * width + (uint)get_group_id(0);
        return reserve_id(claim_by_position(ring, writes, packets, position, width * height * get_num_groups(2)), packets);
    }
    if (get_local_linear_id() == 0) slot = claim_for(work_items(), way, ring, writes, packets);
    return reserve_id(__group_broadcast((uint)slot, 0), packets);
}

int __pipe_is_valid(ulong id) { return ((int)id < 0) & ((int)(id >> 32) >= 0); }

// An id from a larger pipe must not lead outside this one.
int __pipe_reserved_slot(global Pipe *ring, ulong id, uint index) {
    uint first = (uint)id - (uint)VALID, packets = id >> 32, capacity = ring->capacity;
    bool is_within = (first < capacity) & (packets <= capacity) & (index < packets);
    return is_within ? (int)wrapped(first + index, capacity) : NO_SLOT;
}

uint __pipe_capacity(global Pipe *ring) { return ring->capacity; }

// Either counter may be moving, and a reader's overshoot must not be taken for a full pipe, nor a writer's for an empty
// one, so the answer is that end's room.
uint __pipe_packets(global Pipe *ring, int writes) {
    __ir_pipe_claim(ring, writes, 0, QUERY);
    End end = open_end(ring, writes);
    uint left = room(end, peek(end));
    return writes ? end.capacity - left : left;
}

// Has the lanes of a sub-group copy each one's packet of `quads` 16-byte pieces in turn, so that neighbouring lanes touch
// neighbouring addresses. Tells whether it did: every lane up to the last active one must have an aligned packet.
int __pipe_move_together(global ulong2 *to, global const ulong2 *from, uint quads, int slot) {
    if (!__target_subgroups() || !__target_lanes_reconverge()) return false;
    uint lane = get_sub_group_local_id(), lanes = __ir_subgroup_count();
    bool is_ready = (slot != NO_SLOT) & (lane < lanes) & (((ulong)to | (ulong)from) % sizeof *to == 0);
    if (sub_group_reduce_add((uint)is_ready) != lanes) return false;
    sub_group_barrier(CLK_GLOBAL_MEM_FENCE);
    for (uint owner = 0; owner < lanes; owner++) {
        global ulong2 *its_to = (global ulong2 *)__ir_shuffle_lane_u64((ulong)to, owner);
        global const ulong2 *its_from = (global const ulong2 *)__ir_shuffle_lane_u64((ulong)from, owner);
        for (uint quad = lane; quad < quads; quad += lanes) its_to[quad] = its_from[quad];
    }
    sub_group_barrier(CLK_GLOBAL_MEM_FENCE);
    return true;
}

#undef VALID
#undef NO_SLOT
#undef MAX_POOLED
#undef MAX_OVERSHOOT
