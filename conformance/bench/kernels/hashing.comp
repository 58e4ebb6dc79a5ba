#define WORDS 16

layout(binding = 0) readonly buffer Records { uint records[]; };
layout(binding = 1) writeonly buffer Hashes { uint hashes[]; };
layout(push_constant) uniform Scalars { uint seed; };

uint rotate(uint x, uint by) { return x << by | x >> (32 - by); }

void main() {
    uint i = gl_GlobalInvocationID.x;
    uint hash = seed;
    for (uint k = 0; k < WORDS; k++) {
        hash ^= rotate(records[i * WORDS + k] * 0xcc9e2d51u, 15u) * 0x1b873593u;
        hash = rotate(hash, 13u) * 5 + 0xe6546b64u;
    }
    hash ^= 4 * WORDS;
    hash = (hash ^ hash >> 16) * 0x85ebca6bu;
    hash = (hash ^ hash >> 13) * 0xc2b2ae35u;
    hashes[i] = hash ^ hash >> 16;
}
