// The buffer that printf appends records to; `Input::Printf` in src/abi.rs has its layout.

// The address of room for a record of `words` words, or null.
global ulong *__printf_claim(global ulong *buffer, uint words) {
    volatile global uint *claimed = (volatile global uint *)buffer;
    uint capacity = ((global uint *)buffer)[1];
    // Once the buffer is full the count stops, so that it cannot wrap.
    if (atomic_add(claimed, 0) > capacity) return 0;
    uint start = atomic_add(claimed, words);
    return start + words <= capacity ? buffer + 1 + start : 0;
}
