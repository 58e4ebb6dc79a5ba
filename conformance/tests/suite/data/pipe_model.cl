// Each request is made by one work-item, one sub-group or one work-group: the TEAM. Its first work-item's id names it,
// and `sizes` gives its number of packets.

typedef struct { UNIT units[BYTES / sizeof(UNIT)]; } Packet;

#if TEAM == 0 || TEAM == 1
#define LANE 0
#define LANES 1
#define REQUEST get_global_id(0)
#define BY_TEAM(function) function
#elif TEAM == 2
#define LANE get_sub_group_local_id()
#define LANES get_sub_group_size()
#define REQUEST sub_group_broadcast((uint)get_global_id(0), 0)
#define BY_TEAM(function) sub_group_##function
#else
#define LANE get_local_id(0)
#define LANES get_local_size(0)
#define REQUEST (get_global_id(0) - get_local_id(0))
#define BY_TEAM(function) work_group_##function
#endif

// Team 0 makes no reservation, and moves one packet.
#define MOVE(direction)                                                                         \
    uint request = REQUEST, size = sizes[request];                                              \
    packets += request * MAX_SIZE;                                                              \
    if (TEAM == 0) {                                                                            \
        granted[request] = direction##_pipe(p, packets) == 0;                                   \
        return;                                                                                 \
    }                                                                                           \
    reserve_id_t id = BY_TEAM(reserve_##direction##_pipe)(p, size);                             \
    if (LANE == 0) granted[request] = is_valid_reserve_id(id);                                  \
    if (is_valid_reserve_id(id)) {                                                              \
        for (uint k = LANE; k < size; k += LANES) direction##_pipe(p, id, k, packets + k);      \
        BY_TEAM(commit_##direction##_pipe)(p, id);                                              \
    }

kernel void put(write_only pipe Packet p, global const uint *sizes, global Packet *packets, global int *granted) {
    MOVE(write)
}

kernel void take(read_only pipe Packet p, global const uint *sizes, global Packet *packets, global int *granted) {
    MOVE(read)
}

kernel void count(read_only pipe Packet p, global uint *out) {
    *out = get_pipe_num_packets(p);
}
