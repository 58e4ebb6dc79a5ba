layout(binding = 0) uniform sampler2D source;
layout(binding = 1, FORMAT) writeonly uniform image2D target;
layout(push_constant) uniform Scalars { float pitch; };

void main() {
    ivec2 pixel = ivec2(gl_GlobalInvocationID.xy);
    imageStore(target, pixel, textureLod(source, (vec2(pixel) + 0.5) * pitch, 0));
}
