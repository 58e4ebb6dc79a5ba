// What the translations of inline PTX call. It is compiled with them, apart from the program, so any name will do.
// SUB_GROUP_SIZE is the device's, or 0.

#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#pragma OPENCL EXTENSION cl_khr_int64_extended_atomics : enable
#pragma OPENCL FP_CONTRACT OFF

#define OVERLOADED static __attribute__((overloadable))
#define ALL_MEMORY (CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)
#define FENCE(order, scope) atomic_work_item_fence(ALL_MEMORY, memory_order_##order, memory_scope_##scope)

ulong __attribute__((overloadable, convergent)) clock_read_sub_group(void);

// Integers

#define OF_WIDTH(U, S, N) \
    OVERLOADED U add_carry(U a, U b, uint in, private uint *out) { \
        U partial = a + b, sum = partial + in; \
        *out = (partial < a) | (sum < partial); \
        return sum; \
    } \
    OVERLOADED U subtract_borrow(U a, U b, uint in, private uint *out) { \
        U partial = a - b; \
        *out = (a < b) | (partial < in); \
        return partial - in; \
    } \
    static U low_##U(uint length) { return length < N ? ((U)1 << length) - 1 : ~(U)0; } \
    OVERLOADED U extract_field(U a, uint start, uint length) { return start < N ? a >> start & low_##U(length) : 0; } \
    OVERLOADED S extract_field(S a, uint start, uint length) { \
        uint spare = N - min(length, (uint)N); \
        return length ? a >> min(start, N - 1u) << spare >> spare : 0; \
    } \
    OVERLOADED U insert_field(U field, U into, uint start, uint length) { \
        return start < N ? bitselect(into, field << start, low_##U(length) << start) : into; \
    }
OF_WIDTH(uint, int, 32)
OF_WIDTH(ulong, long, 64)

// The first operands' types say whether their parts are signed.
#define DOT_PRODUCTS(A, B) \
    OVERLOADED uint dot_bytes(A a, B b, uint sum) { \
        return sum + (a << 24 >> 24) * (b << 24 >> 24) + (a << 16 >> 24) * (b << 16 >> 24) \
                   + (a << 8 >> 24) * (b << 8 >> 24) + (a >> 24) * (b >> 24); \
    } \
    OVERLOADED uint dot_shorts(A a, B b, uint sum) { \
        return sum + (a << 16 >> 16) * (b << 24 >> 24) + (a >> 16) * (b << 16 >> 24); \
    }
DOT_PRODUCTS(uint, uint) DOT_PRODUCTS(uint, int) DOT_PRODUCTS(int, uint) DOT_PRODUCTS(int, int)

// Any function of three bits, from its truth table. It is written as an exclusive or of products, so that a constant
// table leaves only its own terms: 0x96 gives a ^ b ^ c.
static uint look_up(uint a, uint b, uint c, uint table) {
    table ^= (table & 0x55) << 1;
    table ^= (table & 0x33) << 2;
    table ^= (table & 0x0f) << 4;
#define TERM(bit) -(table >> bit & 1)
#define OF_TWO(first) (TERM(first) ^ (c & TERM((first + 1))) ^ (b & (TERM((first + 2)) ^ (c & TERM((first + 3))))))
    return OF_TWO(0) ^ (a & OF_TWO(4));
}

static uint permuted_byte(uint a, uint b, uint selector) {
    uint byte = (selector & 4 ? b : a) >> 8 * (selector & 3) & 255;
    return selector & 8 ? (byte >> 7) * 255 : byte;
}

static uint permute(uint a, uint b, uint selectors) {
    return permuted_byte(a, b, selectors) | permuted_byte(a, b, selectors >> 4) << 8
         | permuted_byte(a, b, selectors >> 8) << 16 | permuted_byte(a, b, selectors >> 12) << 24;
}

// A mode has four sets of selectors, of which c chooses one.
static uint permute_by_mode(uint a, uint b, uint c, ulong mode) { return permute(a, b, mode >> 16 * (c & 3)); }

// Floating point

OVERLOADED uint as_bits(float x) { return as_uint(x); }
OVERLOADED ulong as_bits(double x) { return as_ulong(x); }
OVERLOADED float saturate(float x) { return x > 0 ? fmin(x, 1) : 0; }
OVERLOADED double saturate(double x) { return x > 0 ? fmin(x, 1) : 0; }

static float flush(float x) { return as_uint(x) & 0x7f800000 ? x : as_float(as_uint(x) & 0x80000000); }
static float from_half(ushort bits) { return vload_half(0, (private half *)&bits); }

static ushort to_half(float x) {
    ushort bits;
    vstore_half(x, 0, (private half *)&bits);
    return bits;
}

// Warps, which have 32 lanes on every device

#if SUB_GROUP_SIZE >= 32
static uint lane(void) { return get_sub_group_local_id() & 31; }
static uint warp(void) { return get_sub_group_id() * (SUB_GROUP_SIZE / 32) + get_sub_group_local_id() / 32; }
static uint first_lane(void) { return SUB_GROUP_SIZE > 32 ? get_sub_group_local_id() & ~31 : 0; }
static void warp_barrier(void) { sub_group_barrier(ALL_MEMORY); }
static uint read_lane(uint value, uint source) { return sub_group_shuffle(value, first_lane() + source); }
static uint ballot(bool vote) { return sub_group_ballot(vote)[first_lane() / 32]; }
#else
// A warp is several sub-groups, which can meet only at the work-group's barrier. This has a word for each work-item.
local uint *mailbox(void);

static uint lane(void) { return get_local_linear_id() & 31; }
static uint warp(void) { return get_local_linear_id() / 32; }
static void warp_barrier(void) { barrier(ALL_MEMORY); }

static uint read_lane(uint value, uint source) {
    mailbox()[get_local_linear_id()] = value;
    warp_barrier();
    value = mailbox()[32 * warp() + source];
    warp_barrier();
    return value;
}

static uint ballot(bool vote) {
    local uint *votes = mailbox() + 32 * warp();
    // Each lane that takes part clears the word, so a lane that has left casts no vote.
    *votes = 0;
    warp_barrier();
    atomic_or(votes, (uint)vote << lane());
    warp_barrier();
    uint result = *votes;
    warp_barrier();
    return result;
}
#endif

// The operand c has a mask of the lanes' segment in its second byte, and the limit within that in its first.
static int segment(uint c) { return c >> 8 & 31; }
static int limit(uint c) { return (lane() & segment(c)) | (c & 31 & ~segment(c)); }

#define SHUFFLE(name, from, comparison) \
    static uint shuffle_##name(uint a, int b, uint c, private bool *is_valid) { \
        int source = from; \
        *is_valid = source comparison limit(c); \
        return read_lane(a, *is_valid ? source : lane()); \
    }
SHUFFLE(up, lane() - (b & 31), >=)
SHUFFLE(down, lane() + (b & 31), <=)
SHUFFLE(butterfly, lane() ^ (b & 31), <=)
SHUFFLE(index, (lane() & segment(c)) | (b & 31 & ~segment(c)), <=)
