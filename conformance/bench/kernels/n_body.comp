layout(binding = 0) readonly buffer Bodies { vec4 bodies[]; };
layout(binding = 1) writeonly buffer Pulls { vec4 pulls[]; };
layout(push_constant) uniform Scalars { uint count; float softening; };

void main() {
    uint i = gl_GlobalInvocationID.x;
    vec3 here = bodies[i].xyz, pull = vec3(0);
    for (uint k = 0; k < count; k++) {
        vec4 other = bodies[k];
        vec3 apart = other.xyz - here;
        float inverse = inversesqrt(dot(apart, apart) + softening);
        pull += apart * (other.w * inverse * inverse * inverse);
    }
    pulls[i] = vec4(pull, 0);
}
