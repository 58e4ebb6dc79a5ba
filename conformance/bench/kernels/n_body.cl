// A body is its position and its mass.
kernel void n_body(global const float4 *bodies, global float4 *pulls, uint count, float softening) {
    size_t i = get_global_id(0);
    float3 here = bodies[i].xyz, pull = 0;
    for (uint k = 0; k < count; k++) {
        float4 other = bodies[k];
        float3 apart = other.xyz - here;
        float inverse = rsqrt(dot(apart, apart) + softening);
        pull += apart * (other.w * inverse * inverse * inverse);
    }
    pulls[i] = (float4)(pull, 0);
}
