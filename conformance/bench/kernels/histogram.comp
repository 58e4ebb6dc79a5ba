#define BINS 256

layout(binding = 0) readonly buffer Values { uint values[]; };
layout(binding = 1) buffer Totals { uint totals[]; };
layout(push_constant) uniform Scalars { uint count; };

shared uint bins[BINS];

void main() {
    uint lane = gl_LocalInvocationID.x;
    bins[lane] = 0;
    barrier();
    for (uint i = gl_GlobalInvocationID.x; i < count; i += gl_NumWorkGroups.x * BINS) atomicAdd(bins[values[i] % BINS], 1);
    barrier();
    atomicAdd(totals[lane], bins[lane]);
}
