// The runtime's own kernel, which copies and fills boxes of bytes. src/transfer.rs describes its parameters.

void __transfer(ulong to, ulong from, ulong to_row, ulong to_slice, ulong from_row, ulong from_slice, ulong from_mask,
                ulong pattern_low, ulong pattern_high, ulong id, uint count, uint unit, uint width, uint rows,
                uint first_x, uint first_y) {
    uint item = id;
    if (item >= count) return;
    uint x = first_x + item;
    bool fills = from == 0;
    if (width != 0) {
        uint row = first_y + x / width;
        uint y = row % rows, z = row / rows;
        x %= width;
        to += y * to_row + z * to_slice;
        from += y * from_row + z * from_slice;
    }
    uint offset = x * unit;
    to += offset;
    from += offset & from_mask;
    if (unit == 16) {
        uint4 value = as_uint4((ulong2)(pattern_low, pattern_high));
        if (!fills) value = *(global const uint4 *)from;
        *(global uint4 *)to = value;
    } else if (unit == 8) {
        uint2 value = as_uint2(pattern_low);
        if (!fills) value = *(global const uint2 *)from;
        *(global uint2 *)to = value;
    } else if (unit == 4) {
        *(global uint *)to = fills ? (uint)pattern_low : *(global const uint *)from;
    } else if (unit == 2) {
        *(global ushort *)to = fills ? (ushort)pattern_low : *(global const ushort *)from;
    } else {
        *(global uchar *)to = fills ? (uchar)pattern_low : *(global const uchar *)from;
    }
}
