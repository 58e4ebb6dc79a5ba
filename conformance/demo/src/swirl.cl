constant sampler_t smooth = CLK_NORMALIZED_COORDS_TRUE | CLK_ADDRESS_MIRRORED_REPEAT | CLK_FILTER_LINEAR;

// Twists a picture about its centre. The corners reach past its edges, where the sampler mirrors it.
kernel void swirl(read_only image2d_t source, write_only image2d_t target, float twist) {
    int2 pixel = (int2)(get_global_id(0), get_global_id(1));
    float2 arm = (convert_float2(pixel) + 0.5f) / convert_float2(get_image_dim(target)) - 0.5f;
    float cosine, sine = sincos(twist * exp(-6 * dot(arm, arm)), &cosine);
    float2 turned = (float2)(cosine * arm.x - sine * arm.y, sine * arm.x + cosine * arm.y);
    write_imagef(target, pixel, read_imagef(source, smooth, turned + 0.5f));
}
