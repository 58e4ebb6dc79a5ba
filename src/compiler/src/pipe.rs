//! The memory layout of a pipe: a header, then one slot for each packet.

/// The size of the header in bytes. The pipe's address must be a multiple of it.
pub const HEADER_BYTES: usize = 256;

/// The most packets that a pipe can hold.
pub const MAX_PACKETS: u32 = (1 << 31) - 1;

/// The size in bytes of a pipe's buffer.
pub fn storage_bytes(packet_size: u32, max_packets: u32) -> u64 {
    HEADER_BYTES as u64 + u64::from(packet_size) * u64::from(max_packets)
}

/// The header of an empty pipe.
pub fn header(packet_size: u32, max_packets: u32) -> [u8; HEADER_BYTES] {
    let mut header = [0; HEADER_BYTES];
    header[..4].copy_from_slice(&packet_size.to_le_bytes());
    header[4..8].copy_from_slice(&max_packets.to_le_bytes());
    header
}
