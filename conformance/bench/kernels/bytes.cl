kernel void brighten(global const uchar *from, global uchar *to, int n, int by) {
    int i = get_global_id(0);
    if (i < n) to[i] = add_sat(from[i], (uchar)by);
}

kernel void grey(global const uchar4 *pixels, global uchar *levels) {
    uchar4 pixel = pixels[get_global_id(0)];
    levels[get_global_id(0)] = (77 * pixel.x + 150 * pixel.y + 29 * pixel.z) >> 8;
}

// `from` has a border of one pixel.
kernel void sobel(global const uchar *from, global uchar *to, int side) {
    int x = get_global_id(0), y = get_global_id(1), pitch = side + 2;
    global const uchar *above = from + y * pitch + x, *here = above + pitch, *below = here + pitch;
    int across = above[2] + 2 * here[2] + below[2] - above[0] - 2 * here[0] - below[0];
    int down = below[0] + 2 * below[1] + below[2] - above[0] - 2 * above[1] - above[2];
    to[y * side + x] = min(abs(across) + abs(down), 255u);
}
