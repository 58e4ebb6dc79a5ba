#define GROUP 256

// Sorts each group's keys.
kernel void bitonic(global const uint *keys, global uint *sorted) {
    local uint part[2 * GROUP];
    uint lane = get_local_id(0), first = get_group_id(0) * 2 * GROUP;
    part[lane] = keys[first + lane];
    part[lane + GROUP] = keys[first + lane + GROUP];
    for (uint size = 2; size <= 2 * GROUP; size *= 2) {
        for (uint reach = size / 2; reach > 0; reach /= 2) {
            barrier(CLK_LOCAL_MEM_FENCE);
            uint at = 2 * lane - (lane & (reach - 1)), a = part[at], b = part[at + reach];
            if ((a > b) == ((at & size) == 0)) {
                part[at] = b;
                part[at + reach] = a;
            }
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    sorted[first + lane] = part[lane];
    sorted[first + lane + GROUP] = part[lane + GROUP];
}

kernel void search(global const uint *sorted, global const uint *keys, global uint *places, uint n) {
    uint key = keys[get_global_id(0)], low = 0, high = n;
    while (low < high) {
        uint middle = (low + high) / 2;
        if (sorted[middle] < key) low = middle + 1;
        else high = middle;
    }
    places[get_global_id(0)] = low;
}

// Each step needs the last one's result.
kernel void chain(global const uint *seeds, global uint *hashes, uint steps) {
    uint hash = seeds[get_global_id(0)];
    for (uint k = 0; k < steps; k++) hash = rotate(hash * 0x9e3779b1u, 13u) + k;
    hashes[get_global_id(0)] = hash;
}

kernel void xtea(global const uint2 *plain, global const uint *key, global uint2 *cipher, uint n) {
    uint i = get_global_id(0), sum = 0;
    if (i >= n) return;
    uint2 v = plain[i];
    for (int round = 0; round < 32; round++) {
        v.x += ((v.y << 4 ^ v.y >> 5) + v.y) ^ (sum + key[sum & 3]);
        sum += 0x9e3779b9u;
        v.y += ((v.x << 4 ^ v.x >> 5) + v.x) ^ (sum + key[sum >> 11 & 3]);
    }
    cipher[i] = v;
}
