// Copies of lines and planes between local and global memory, which the work-items of a group share out.

// Sizes and pitches are in bytes. Each pitch is that of a line, and that of a plane.
HELPER void copy_box(uchar *to, const uchar *from, ulong3 size, ulong2 to_pitch, ulong2 from_pitch, bool in_words) {
    // One side lies in local memory, so the count has few bits.
    uint unit = in_words ? 4 : 1, width = size.x / unit, height = size.y, count = width * height * size.z;
    for (uint i = get_local_linear_id(); i < count; i += work_items()) {
        uint x = i % width * unit, y = i / width % height, z = i / width / height;
        uchar *target = to + (z * to_pitch.y + y * to_pitch.x + x);
        const uchar *source = from + (z * from_pitch.y + y * from_pitch.x + x);
        if (in_words)
            *(uint *)target = *(const uint *)source;
        else
            *target = *source;
    }
}

void __async_work_group_copy_3D3D(uchar *to, ulong to_offset, const uchar *from, ulong from_offset, ulong element_bytes,
                                  ulong width, ulong height, ulong depth, ulong2 from_pitch, ulong2 to_pitch) {
    // Elements of any size may lie at any address.
    bool in_words = (element_bytes | (ulong)to | (ulong)from) % 4 == 0;
    copy_box(to + to_offset * element_bytes, from + from_offset * element_bytes,
             (ulong3)(width * element_bytes, height, depth), to_pitch * element_bytes, from_pitch * element_bytes, in_words);
}

void __async_work_group_copy_2D2D(uchar *to, ulong to_offset, const uchar *from, ulong from_offset, ulong element_bytes,
                                  ulong width, ulong height, ulong from_pitch, ulong to_pitch) {
    __async_work_group_copy_3D3D(to, to_offset, from, from_offset, element_bytes, width, height, 1, from_pitch, to_pitch);
}
