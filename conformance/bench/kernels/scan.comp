#define GROUP 256

layout(binding = 0) readonly buffer Values { uint values[]; };
layout(binding = 1) writeonly buffer Sums { uint sums[]; };

shared uint partial[2][GROUP];

void main() {
    uint lane = gl_LocalInvocationID.x, side = 0;
    partial[side][lane] = values[gl_GlobalInvocationID.x];
    barrier();
    for (uint reach = 1; reach < GROUP; reach *= 2) {
        uint sum = partial[side][lane];
        if (lane >= reach) sum += partial[side][lane - reach];
        side ^= 1;
        partial[side][lane] = sum;
        barrier();
    }
    sums[gl_GlobalInvocationID.x] = partial[side][lane];
}
