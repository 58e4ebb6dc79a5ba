constant sampler_t bilinear = CLK_NORMALIZED_COORDS_TRUE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_LINEAR;

kernel void resize(read_only image2d_t source, write_only image2d_t target, float pitch) {
    int2 pixel = (int2)(get_global_id(0), get_global_id(1));
    write_imagef(target, pixel, read_imagef(source, bilinear, (convert_float2(pixel) + 0.5f) * pitch));
}
