// Functions that a whole work-group, or the active part of a sub-group, runs together.

ulong __group_broadcast(ulong value, uint source) {
    local ulong *shared = __ir_mailbox(8);
    if (get_local_linear_id() == source) *shared = value;
    barrier(CLK_LOCAL_MEM_FENCE);
    value = *shared;
    __ir_release_mailbox();
    return value;
}

// Brings a whole sub-group together again after a branch, where the device does not promise that by itself.
HELPER void rejoin_subgroup(void) {
    if (__target_subgroups() && !__target_subgroups_reconverge()) sub_group_barrier(0);
}

// A ballot has a bit for each lane of a sub-group, of which there are at most 128.

HELPER uint word_below(int count) { return count <= 0 ? 0 : count >= 32 ? ~0u : (1u << count) - 1; }

HELPER uint4 lanes_below(int lane) {
    return (uint4)(word_below(lane), word_below(lane - 32), word_below(lane - 64), word_below(lane - 96));
}

HELPER uint4 every_lane(void) { return lanes_below(get_max_sub_group_size()); }

uint4 __ballot_lt(void) { return lanes_below(get_sub_group_local_id()) & every_lane(); }
uint4 __ballot_le(void) { return lanes_below(get_sub_group_local_id() + 1) & every_lane(); }
uint4 __ballot_ge(void) { return every_lane() & ~__ballot_lt(); }
uint4 __ballot_gt(void) { return every_lane() & ~__ballot_le(); }
uint4 __ballot_eq(void) { return __ballot_le() & __ballot_ge(); }

uint __ballot_bit(uint4 ballot, uint lane) { return ballot[lane / 32 % 4] >> lane % 32 & 1; }

enum { REDUCE, INCLUSIVE, EXCLUSIVE };

uint __ballot_count(uint4 ballot, int scan) {
    ballot &= scan == REDUCE ? every_lane() : scan == INCLUSIVE ? __ballot_le() : __ballot_lt();
    return __popcount_i32(ballot.x) + __popcount_i32(ballot.y) + __popcount_i32(ballot.z) + __popcount_i32(ballot.w);
}

uint __ballot_first(uint4 ballot) {
    ulong2 halves = as_ulong2(ballot & every_lane());
    return halves.x != 0 ? __ctz_i64(halves.x) : 64 + __ctz_i64(halves.y);
}

uint __ballot_last(uint4 ballot) {
    ulong2 halves = as_ulong2(ballot & every_lane());
    return halves.y != 0 ? 127 - __clz_i64(halves.y) : 63 - __clz_i64(halves.x);
}

// Reductions and scans over a work-group go through local memory, where each team leaves its total. A team is a
// sub-group, or one work-item on a device that has none.
#define TEAMS_AT_ONCE 64

HELPER uint work_items(void) { return get_local_size(0) * get_local_size(1) * get_local_size(2); }
HELPER uint team_size(void) { return __target_subgroups() ? get_max_sub_group_size() : 1; }
HELPER uint team_id(void) { return __target_subgroups() ? get_sub_group_id() : (uint)get_local_linear_id(); }
HELPER uint id_in_team(void) { return __target_subgroups() ? get_sub_group_local_id() : 0; }

#define PLUS(a, b) ((a) + (b))
#define TIMES(a, b) ((a) * (b))
#define BOTH(a, b) ((a) & (b))
#define EITHER(a, b) ((a) | (b))
#define ONE_OF(a, b) ((a) ^ (b))

// `native` is whether the device's own instruction will do. Where it will not, and for clusters, which few devices
// have an instruction for, each lane visits the others. A `cluster` of 0 is the whole sub-group.
#define OVER_SUBGROUP(name, T, combine, identity, native)                                            \
    T __ir_reduce_##name(T);                                                                         \
    T __ir_inclusive_##name(T);                                                                      \
    T __ir_exclusive_##name(T);                                                                      \
    T __ir_shuffle_##name(T, uint);                                                                  \
                                                                                                     \
    T __subgroup_##name(T x, int scan, uint cluster) {                                               \
        if (cluster == 0 && native)                                                                  \
            return scan == REDUCE      ? __ir_reduce_##name(x)                                       \
                   : scan == INCLUSIVE ? __ir_inclusive_##name(x)                                    \
                                       : __ir_exclusive_##name(x);                                   \
        uint count = cluster == 0 ? get_max_sub_group_size() : cluster;                              \
        uint first = get_sub_group_local_id() & -count;                                              \
        uint4 wanted = sub_group_ballot(1);                                                          \
        wanted &= scan == REDUCE ? every_lane() : scan == INCLUSIVE ? __ballot_le() : __ballot_lt(); \
        T result = identity;                                                                         \
        for (uint i = 0; i < count; i++) {                                                           \
            T combined = combine(result, __ir_shuffle_##name(x, first + i));                         \
            result = __ballot_bit(wanted, first + i) ? combined : result;                            \
        }                                                                                            \
        return result;                                                                               \
    }

// Every team adds up the totals for itself, and in the same order, so that a sum of reals is the same in all.
#define OVER_GROUP(name, T, combine, identity, native)                                                    \
    OVER_SUBGROUP(name, T, combine, identity, native)                                                     \
                                                                                                          \
    HELPER T team_##name(T x, int scan) {                                                                 \
        return __target_subgroups() ? __subgroup_##name(x, scan, 0) : scan == EXCLUSIVE ? identity : x;   \
    }                                                                                                     \
                                                                                                          \
    T __group_##name(T x, int scan) {                                                                     \
        local T *totals = __ir_mailbox(8 * TEAMS_AT_ONCE);                                                \
        uint teams = (work_items() + team_size() - 1) / team_size(), team = team_id(), id = id_in_team(); \
        uint smallest_team = work_items() - (teams - 1) * team_size();                                    \
        T total = team_##name(x, REDUCE), others = identity;                                              \
        for (uint first = 0; first < teams; first += TEAMS_AT_ONCE) {                                     \
            if (first != 0) barrier(CLK_LOCAL_MEM_FENCE);                                                 \
            if ((id == 0) & (team - first < TEAMS_AT_ONCE)) totals[team - first] = total;                 \
            barrier(CLK_LOCAL_MEM_FENCE);                                                                 \
            uint end = __u_min_i32(scan == REDUCE ? teams : team, first + TEAMS_AT_ONCE);                 \
            for (uint i = id < smallest_team ? first + id : end; i < end; i += smallest_team)             \
                others = combine(others, totals[i - first]);                                              \
        }                                                                                                 \
        __ir_release_mailbox();                                                                           \
        rejoin_subgroup();                                                                                \
        others = team_##name(others, REDUCE);                                                             \
        return scan == REDUCE ? others : combine(others, team_##name(x, scan));                           \
    }

#define INTEGER_COLLECTIVES(N)                                       \
    OVER_GROUP(iadd_i##N, u##N, PLUS, 0, true)                       \
    OVER_GROUP(smin_i##N, s##N, __s_min_i##N, (u##N)~0 / 2, true)    \
    OVER_GROUP(smax_i##N, s##N, __s_max_i##N, ~((u##N)~0 / 2), true) \
    OVER_GROUP(umin_i##N, u##N, __u_min_i##N, ~0, true)              \
    OVER_GROUP(umax_i##N, u##N, __u_max_i##N, 0, true)               \
    OVER_GROUP(imul_i##N, u##N, TIMES, 1, true)                      \
    OVER_GROUP(and_i##N, u##N, BOTH, ~0, true)                       \
    OVER_GROUP(or_i##N, u##N, EITHER, 0, true)                       \
    OVER_GROUP(xor_i##N, u##N, ONE_OF, 0, true)

#define REAL_COLLECTIVES(T, native)                        \
    OVER_GROUP(fadd_##T, T, __add_##T, 0, native)          \
    OVER_GROUP(fmin_##T, T, __fmin_##T, INFINITY, native)  \
    OVER_GROUP(fmax_##T, T, __fmax_##T, -INFINITY, native) \
    OVER_GROUP(fmul_##T, T, __multiply_##T, 1, native)

INTEGER_COLLECTIVES(32)
INTEGER_COLLECTIVES(64)
REAL_COLLECTIVES(f32, true)
REAL_COLLECTIVES(f64, (__target_fp64() & (__target_denormals64() | __option_denorms_are_zero())))
