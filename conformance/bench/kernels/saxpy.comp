layout(binding = 0) readonly buffer X { float x[]; };
layout(binding = 1) readonly buffer Y { float y[]; };
layout(binding = 2) writeonly buffer Z { float z[]; };
layout(push_constant) uniform Scalars { float a; };

void main() {
    uint i = gl_GlobalInvocationID.x;
    z[i] = a * x[i] + y[i];
}
