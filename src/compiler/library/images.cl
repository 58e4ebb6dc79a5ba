// Images: addressing and filtering. The compiler calls the functions named __image_* once it knows the launch, with
// constants for all that its key says, so every test of `format`, and usually of `sampler`, folds away.

// An image has three dimensions, the unused ones of size 1, and its layers are the dimension after its last.
// `data` and `pitch` are for linear memory, and `texture` is the name for the texture units.
#define IMAGE_PARAMETERS global uchar *data, int3 size, uint2 pitch, uint levels, ulong format, uint texture
#define IMAGE data, size, pitch, levels, format, texture

// `name` is for the texture units, and `sampler` has the settings.
#define SAMPLER_PARAMETERS uint name, uint sampler, uint2 level_range
#define SAMPLER name, sampler, level_range

// The digits that `ImageKey::code` adds.
#define PATH (DIGIT(13) & 3)
#define IS_WRITTEN (DIGIT(13) >> 2)
#define RANK (DIGIT(14) & 3)
#define IS_ARRAY (DIGIT(14) >> 2)
#define HAS_LEVELS (DIGIT(15) & 1)
#define IS_FLAT (DIGIT(15) >> 1)
#define IS_SAMPLED ((PATH != LINEAR) & !IS_WRITTEN)

enum { LINEAR, RAW, CONVERTED, FILTERED };

#define ADDRESSING (sampler & 14)
#define BLENDS_LEVELS 0x40
// Added to a sampler's name, it leaves of the sampler only its border.
#define AT_PIXELS (1u << 31)
// More pixels or layers than any texture has.
#define FAR 32768.0f

uint4 __ir_texture_sample(uint texture, uint name, float3 at, float level);
uint4 __ir_texture_read(uint texture, int3 at);
void __ir_texture_write(uint texture, int3 at, uint4 texel);

int __size_at_level(int size, int level) { return __ir_umax_i32((uint)size >> level, 1); }

float __level_of_gradients(int3 size, float3 across, float3 down) {
    float3 scale = (float3)(size.x, size.y, size.z), a = across * scale, b = down * scale;
    a *= a, b *= b;
    return 0.5f * __ir_log2_f32(__ir_fmax_f32(__ir_fmax_f32(a.x + a.y + a.z, b.x + b.y + b.z), FLT_MIN));
}

HELPER int3 extent_at_level(ulong format, int3 size, int level) {
    return (int3)(__size_at_level(size.x, level), RANK > 1 ? __size_at_level(size.y, level) : size.y,
                  RANK > 2 ? __size_at_level(size.z, level) : size.z);
}

HELPER uint pixels_before(ulong format, int3 size, int level) {
    uint pixels = 0;
    for (int earlier = 0; earlier < level; earlier++) {
        int3 extent = extent_at_level(format, size, earlier);
        pixels += extent.x * extent.y * extent.z;
    }
    return pixels;
}

// Makes the image's parameters those of one of its levels.
#define GO_TO(level)                                                     \
    if (HAS_LEVELS) {                                                    \
        if (PATH == LINEAR)                                              \
            data += (ulong)pixels_before(format, size, level) * PIXEL_BYTES; \
        size = extent_at_level(format, size, level);                     \
        pitch = (uint2)(size.x, size.x * size.y);                        \
    }

HELPER bool contains(int3 size, int3 at) {
    return ((uint)at.x < (uint)size.x) & ((uint)at.y < (uint)size.y) & ((uint)at.z < (uint)size.z);
}

HELPER global void *address(IMAGE_PARAMETERS, int3 at) {
    return data + (ulong)(at.z * pitch.y + at.y * pitch.x + at.x) * PIXEL_BYTES;
}

// What takes each coordinate but a layer from pixels to the range from 0 to 1.
HELPER float3 normalizer(ulong format, int3 size) {
    return (float3)(__native_recip_f32(size.x), RANK > 1 ? __native_recip_f32(size.y) : 1,
                    RANK > 2 ? __native_recip_f32(size.z) : 1);
}

HELPER float3 half_a_pixel(ulong format) { return (float3)(0.5f, RANK > 1 ? 0.5f : 0, RANK > 2 ? 0.5f : 0); }

// Beyond `reach`, no coordinate but a layer makes a difference.
HELPER uint4 sampled(IMAGE_PARAMETERS, uint name, float3 at, float level, float reach) {
    if (__target_overflows_far_coordinates()) {
        float3 most = (float3)(reach, RANK > 1 ? reach : FAR, RANK > 2 ? reach : FAR);
        at = (float3)(between(at.x, -most.x, most.x), between(at.y, -most.y, most.y), between(at.z, -most.z, most.z));
    }
    uint4 texel = __ir_texture_sample(texture, name, at, HAS_LEVELS ? level : 0);
    return PATH == RAW ? to_colour(format, texel) : texel;
}

// The colour at any position of a level. Outside the image it is the nearest pixel's, or that of a pixel of zeros, which
// is what OpenCL's border colours amount to.
HELPER uint4 colour_at(IMAGE_PARAMETERS, SAMPLER_PARAMETERS, int3 at, int level) {
    if (IS_SAMPLED) {
        // A sampler clamps for nothing, where a fetch would need two instructions for each coordinate.
        float3 place = (float3)(at.x, at.y, at.z);
        if (!IS_FLAT)
            place = (place + half_a_pixel(format)) * normalizer(format, size);
        return sampled(IMAGE, name | AT_PIXELS, place, level, IS_FLAT ? FAR : 2);
    }
    int3 inside = (int3)(__s_clamp_i32(at.x, 0, size.x - 1), __s_clamp_i32(at.y, 0, size.y - 1),
                         __s_clamp_i32(at.z, 0, size.z - 1));
    global void *place = address(IMAGE, inside);
    uint4 pixel = 0;
    switch (PATH == LINEAR ? PIXEL_BYTES : 0) {
    case 0: pixel = __ir_texture_read(texture, inside); break;
    case 1: pixel.x = *(global uchar *)place; break;
    case 2: pixel.x = *(global ushort *)place; break;
    case 4: pixel.x = *(global uint *)place; break;
    case 8: pixel.xy = *(global uint2 *)place; break;
    default: pixel = *(global uint4 *)place;
    }
    bool is_border = (ADDRESSING == CLK_ADDRESS_CLAMP) & !contains(size, at);
    if (PATH >= CONVERTED)
        return is_border ? to_colour(format, (uint4)0) : from_texel(format, pixel);
    if (ADDRESSING == CLK_ADDRESS_CLAMP)
        pixel &= is_border ? 0 : ~0u;
    return to_colour(format, pixel);
}

// A read at whole coordinates.
uint4 __image_read(IMAGE_PARAMETERS, SAMPLER_PARAMETERS, int3 at, uint level) {
    level = HAS_LEVELS ? __ir_umin_i32(level, levels - 1) : 0;
    GO_TO(level)
    if (!IS_SAMPLED) {
        at.y = RANK < 2 ? __s_clamp_i32(at.y, 0, size.y - 1) : at.y;
        at.z = RANK < 3 ? __s_clamp_i32(at.z, 0, size.z - 1) : at.z;
    }
    return colour_at(IMAGE, SAMPLER, at, level);
}

// Writes outside the image are dropped. OpenCL does not promise that, but GPUs do it and programs rely on it.
void __image_write(IMAGE_PARAMETERS, int3 at, uint level, uint4 colour) {
    if (level >= levels)
        return;
    if (PATH != LINEAR) {
        __ir_texture_write(texture, at, PATH == RAW ? to_pixel(format, colour) : to_texel(format, colour));
        return;
    }
    GO_TO(level)
    if (!contains(size, at))
        return;
    uint4 pixel = to_pixel(format, colour);
    global void *place = address(IMAGE, at);
    switch (PIXEL_BYTES) {
    case 1: *(global uchar *)place = pixel.x; break;
    case 2: *(global ushort *)place = pixel.x; break;
    case 4: *(global uint *)place = pixel.x; break;
    case 8: *(global uint2 *)place = pixel.xy; break;
    default: *(global uint4 *)place = pixel;
    }
}

HELPER float mirrored(float coordinate) { return __ir_fabs_f32(coordinate - 2 * __ir_rint_f32(0.5f * coordinate)); }

// Along one axis: the pixel that a coordinate falls in, or the two that it falls between and the bits of the second's
// weight.
HELPER int3 taps(float coordinate, int size, uint sampler) {
    bool linear = sampler & CLK_FILTER_LINEAR;
    if (sampler & CLK_NORMALIZED_COORDS_TRUE) {
        if (ADDRESSING == CLK_ADDRESS_REPEAT)
            coordinate -= __ir_floor_f32(coordinate);
        if (ADDRESSING == CLK_ADDRESS_MIRRORED_REPEAT)
            coordinate = mirrored(coordinate);
        coordinate *= size;
    }
    // Further out nothing changes, and the conversion could overflow.
    coordinate = between(linear ? coordinate - 0.5f : coordinate, -2.0f, (float)size);
    float whole = __ir_floor_f32(coordinate);
    int first = whole, second = first + 1;
    if (ADDRESSING == CLK_ADDRESS_REPEAT && sampler & CLK_NORMALIZED_COORDS_TRUE) {
        first = first < 0 ? first + size : first >= size ? 0 : first;
        second = second >= size ? 0 : second;
    }
    return (int3)(first, second, as_int(coordinate - whole));
}

HELPER int layer(float coordinate, int layers) {
    return layers == 1 ? 0 : __ir_rint_f32(between(coordinate, 0.0f, (float)(layers - 1)));
}

HELPER float4 blend(float4 first, float4 second, float weight) {
    first *= 1 - weight;
    return (float4)(mul_add(second.x, weight, first.x), mul_add(second.y, weight, first.y),
                    mul_add(second.z, weight, first.z), mul_add(second.w, weight, first.w));
}

HELPER float4 blend_row(IMAGE_PARAMETERS, SAMPLER_PARAMETERS, int3 x, int y, int z, int level) {
    return blend(as_float4(colour_at(IMAGE, SAMPLER, (int3)(x.x, y, z), level)),
                 as_float4(colour_at(IMAGE, SAMPLER, (int3)(x.y, y, z), level)), as_float(x.z));
}

HELPER float4 blend_slice(IMAGE_PARAMETERS, SAMPLER_PARAMETERS, int3 x, int3 y, int z, int level) {
    float4 first = blend_row(IMAGE, SAMPLER, x, y.x, z, level);
    return RANK < 2 ? first : blend(first, blend_row(IMAGE, SAMPLER, x, y.y, z, level), as_float(y.z));
}

// A read at real coordinates of one level, in arithmetic.
HELPER uint4 sample_level(IMAGE_PARAMETERS, SAMPLER_PARAMETERS, float3 at, int level) {
    GO_TO(level)
    int3 x = taps(at.x, size.x, sampler);
    int3 y = RANK > 1 ? taps(at.y, size.y, sampler) : (int3)layer(at.y, size.y);
    int3 z = RANK > 2 ? taps(at.z, size.z, sampler) : (int3)layer(at.z, size.z);
    if (!(sampler & CLK_FILTER_LINEAR))
        return colour_at(IMAGE, SAMPLER, (int3)(x.x, y.x, z.x), level);
    float4 first = blend_slice(IMAGE, SAMPLER, x, y, z.x, level);
    return as_uint4(RANK < 3 ? first : blend(first, blend_slice(IMAGE, SAMPLER, x, y, z.y, level), as_float(z.z)));
}

// The same of any level, on the texture units. `sampler` may be an input, so little depends on it.
HELPER uint4 sample_texture(IMAGE_PARAMETERS, SAMPLER_PARAMETERS, float3 at, float level) {
    if (__target_mirrors_whole_texels() & (ADDRESSING == CLK_ADDRESS_MIRRORED_REPEAT) & sampler & CLK_NORMALIZED_COORDS_TRUE)
        at = (float3)(mirrored(at.x), RANK > 1 ? mirrored(at.y) : at.y, RANK > 2 ? mirrored(at.z) : at.z);
    // Vulkan may round coordinates before it finds their pixel, and OpenCL allows that for any other sampler.
    bool is_exact = !(sampler & (CLK_NORMALIZED_COORDS_TRUE | CLK_FILTER_LINEAR));
    float3 whole = (float3)(__ir_floor_f32(at.x), __ir_floor_f32(at.y), __ir_floor_f32(at.z));
    float3 place = is_exact ? (IS_FLAT ? whole : whole + half_a_pixel(format)) : at;
    if (!IS_FLAT)
        place *= sampler & CLK_NORMALIZED_COORDS_TRUE ? (float3)1 : normalizer(format, size);
    // It may also round a layer's halves up.
    place.y = IS_ARRAY && RANK == 1 ? __ir_rint_f32(at.y) : place.y;
    place.z = IS_ARRAY && RANK == 2 ? __ir_rint_f32(at.z) : place.z;
    bool is_normalized = sampler & CLK_NORMALIZED_COORDS_TRUE, repeats = is_normalized & (ADDRESSING > CLK_ADDRESS_CLAMP);
    return sampled(IMAGE, name, place, level, repeats ? FLT_MAX : IS_FLAT & !is_normalized ? FAR : 2);
}

// A read at real coordinates.
uint4 __image_sample(IMAGE_PARAMETERS, SAMPLER_PARAMETERS, float3 at, float level) {
    // Integers cannot be blended.
    sampler &= ENCODING >= UNSIGNED ? ~(CLK_FILTER_LINEAR | BLENDS_LEVELS) : HAS_LEVELS ? ~0 : ~BLENDS_LEVELS;
    level = between(level, as_float(level_range.x), as_float(level_range.y));
    // Only the first level of a written image can be sampled.
    level = HAS_LEVELS & !IS_WRITTEN ? between(level, 0.0f, (float)(int)(levels - 1)) : 0;
    // Vulkan takes only normalised coordinates here, and dividing by the size would give a neighbour some weight.
    bool keeps_weights = (!IS_ARRAY & (RANK < 3)) || sampler & CLK_NORMALIZED_COORDS_TRUE;
    if (IS_SAMPLED && ((PATH == FILTERED && keeps_weights) || !(sampler & (CLK_FILTER_LINEAR | BLENDS_LEVELS))))
        return sample_texture(IMAGE, SAMPLER, at, level);
    // Halves go to the finer level, as they do in Vulkan.
    float finer = sampler & BLENDS_LEVELS ? __ir_floor_f32(level) : __ir_ceil_f32(level - 0.5f);
    uint4 colour = sample_level(IMAGE, SAMPLER, at, (int)finer);
    if (!(sampler & BLENDS_LEVELS) || level == finer)
        return colour;
    return as_uint4(blend(as_float4(colour), as_float4(sample_level(IMAGE, SAMPLER, at, (int)finer + 1)), level - finer));
}
