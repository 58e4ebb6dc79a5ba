//! The memory layout of a pipe: a header, then one slot for each packet. `library/pipes.cl` is its other half.

/// The size of the header in bytes. The pipe's address must be a multiple of it.
pub const HEADER_BYTES: usize = 256;

/// How far past a full or empty pipe a counter may run before it is put right. Each work-item in flight adds 16 at
/// most.
const OVERSHOOT: u32 = 1 << 24;

/// The most packets that a pipe can hold: a counter must have room for its period, a lap and the overshoot.
pub const MAX_PACKETS: u32 = (u32::MAX - 2 * OVERSHOOT) / 3;

/// The size in bytes of a pipe's buffer.
pub fn storage_bytes(packet_size: u32, max_packets: u32) -> u64 {
    HEADER_BYTES as u64 + u64::from(packet_size) * u64::from(max_packets)
}

/// The header of an empty pipe of 1 to [`MAX_PACKETS`] packets.
pub fn header(packet_size: u32, max_packets: u32) -> [u8; HEADER_BYTES] {
    // The counters wrap after a whole number of laps, so that any capacity works.
    let period = max_packets * (1 + OVERSHOOT.div_ceil(max_packets));
    let reciprocal = u32::MAX / max_packets;
    let mut header = [0; HEADER_BYTES];
    for (bytes, word) in header.chunks_exact_mut(4).zip([packet_size, max_packets, period, reciprocal]) {
        bytes.copy_from_slice(&word.to_le_bytes());
    }
    header
}

/// The offsets from which and to which four bytes are copied, to advance a counter once claims have gone by position.
pub fn advance(writes: bool) -> [u64; 2] {
    let counter = if writes { 128 } else { 64 };
    [counter + 4, counter]
}
