#define WORDS 16

// MurmurHash3 of each record of 64 bytes.
kernel void hashing(global const uint *records, global uint *hashes, uint seed) {
    size_t i = get_global_id(0);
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
