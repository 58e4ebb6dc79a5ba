// The least that any pipe must do: one atomic add for each sub-group or work-group, and a copy through a ring. It
// never looks for a full or empty ring, so it bounds what the device allows and is no pipe itself.
#extension GL_KHR_shader_subgroup_ballot : require

#if BYTES == 4
#define Packet uint
#define MOVE(to, from) to = from
#else
struct Packet { uvec4 quads[BYTES / 16]; };
#define MOVE(to, from) for (uint k = 0; k < BYTES / 16; k++) to.quads[k] = from.quads[k]
#endif

layout(binding = 0) readonly buffer Sent { Packet sent[]; };
layout(binding = 1) writeonly buffer Received { Packet received[]; };
layout(binding = 2) buffer Ring { Packet ring[]; };
layout(binding = 3) buffer Ends { uint ends[2]; };

#ifdef RESERVED
shared uint first;

uint claim(uint end) {
    if (gl_LocalInvocationIndex == 0) first = atomicAdd(ends[end], gl_WorkGroupSize.x) % PACKETS;
    barrier();
    return first + gl_LocalInvocationIndex;
}
#else
uint claim(uint end) {
    uvec4 lanes = subgroupBallot(true);
    uint first = 0;
    if (subgroupElect()) first = atomicAdd(ends[end], subgroupBallotBitCount(lanes)) % PACKETS;
    return subgroupBroadcastFirst(first) + subgroupBallotExclusiveBitCount(lanes);
}
#endif

uint wrap(uint slot) {
    return slot < PACKETS ? slot : slot - PACKETS;
}

void main() {
#ifdef KERNEL_produce
    uint slot = wrap(claim(0));
    MOVE(ring[slot], sent[gl_GlobalInvocationID.x]);
#else
    uint slot = wrap(claim(1));
    MOVE(received[gl_GlobalInvocationID.x], ring[slot]);
#endif
}
