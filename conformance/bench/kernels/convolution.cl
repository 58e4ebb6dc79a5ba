constant sampler_t nearest = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;

kernel void convolve(read_only image2d_t source, write_only image2d_t target, constant float *weights) {
    int2 pixel = (int2)(get_global_id(0), get_global_id(1));
    float4 sum = 0;
    for (int y = 0; y < 5; y++)
        for (int x = 0; x < 5; x++)
            sum += weights[5 * y + x] * read_imagef(source, nearest, pixel + (int2)(x - 2, y - 2));
    write_imagef(target, pixel, sum);
}
