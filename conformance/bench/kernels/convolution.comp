layout(binding = 0) uniform sampler2D source;
layout(binding = 1, FORMAT) writeonly uniform image2D target;
layout(binding = 2) readonly buffer Weights { float weights[]; };

void main() {
    ivec2 pixel = ivec2(gl_GlobalInvocationID.xy);
    vec4 sum = vec4(0);
    for (int y = 0; y < 5; y++)
        for (int x = 0; x < 5; x++)
            sum += weights[5 * y + x] * textureLod(source, vec2(pixel + ivec2(x - 2, y - 2)) + 0.5, 0);
    imageStore(target, pixel, sum);
}
