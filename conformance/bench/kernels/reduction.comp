#define GROUP 256

layout(binding = 0) readonly buffer Values { float values[]; };
layout(binding = 1) writeonly buffer Sums { float sums[]; };

shared float partial[GROUP];

void main() {
    uint lane = gl_LocalInvocationID.x;
    partial[lane] = values[gl_GlobalInvocationID.x];
    barrier();
    for (uint live = GROUP / 2; live > 0; live /= 2) {
        if (lane < live) partial[lane] += partial[lane + live];
        barrier();
    }
    if (lane == 0) sums[gl_WorkGroupID.x] = partial[0];
}
