// Images: addressing, filtering and conversion. The compiler inlines the functions named __image_* once it knows the
// launch, so every test of a format or a sampler here folds away, unless the kernel chooses between several.

// An image has three dimensions, the unused ones of size 1, and its layers are the dimension after its last.
#define IMAGE_PARAMETERS global uchar *data, int3 size, uint2 pitch, ulong format
#define IMAGE data, size, pitch, format

// The digits of `Format::code`.
#define DIGIT(place) ((uint)(format >> 4 * (place)) & 15)
#define ENCODING DIGIT(0)
#define CHANNEL_BYTES DIGIT(1)
#define CHANNELS DIGIT(2)
#define IS_SRGB DIGIT(3)
#define SOURCE(component) DIGIT(4 + (component))
#define STORED(channel) DIGIT(8 + (channel))
#define CHANNEL_MASK (~0u >> (32 - 8 * CHANNEL_BYTES))
#define PIXEL_BYTES (CHANNELS * CHANNEL_BYTES)

enum { UNORM, SNORM, FLOATING, UNSIGNED, SIGNED };
enum { SOURCE_ZERO = 4, SOURCE_ONE };

#define ADDRESSING (sampler & 14)

uint __format_order(ulong format) { return format >> 48 & 0xff; }
uint __format_channel(ulong format) { return format >> 56; }

HELPER float between(float x, float low, float high) { return __ir_fmin_f32(__ir_fmax_f32(x, low), high); }

HELPER float from_srgb(float x) {
    return x <= 0.04045f ? x * (1 / 12.92f) : x == 1 ? 1 : __native_powr_f32((x + 0.055f) * (1 / 1.055f), 2.4f);
}

HELPER float to_srgb(float x) { return x < 0.0031308f ? 12.92f * x : 1.055f * __native_powr_f32(x, 1 / 2.4f) - 0.055f; }

// One component of a pixel's colour, as the bits of a float or an integer.
HELPER uint decode(ulong format, uint4 pixel, int component) {
    uint source = SOURCE(component);
    if (source >= SOURCE_ZERO)
        return source == SOURCE_ZERO ? 0 : ENCODING >= UNSIGNED ? 1 : as_uint(1.0f);
    uint first = source * CHANNEL_BYTES, spare = 32 - 8 * CHANNEL_BYTES;
    uint bits = pixel[first / 4] >> (first % 4 * 8) & CHANNEL_MASK;
    int signed_bits = (int)(bits << spare) >> spare;
    switch (ENCODING) {
    case UNORM: {
        // Each of these reciprocals takes the largest channel to exactly 1.
        float x = (int)bits * (CHANNEL_BYTES == 1 ? 1 / 255.0f : 1 / 65535.0f);
        return as_uint(IS_SRGB && component < 3 ? from_srgb(x) : x);
    }
    case SNORM: return as_uint(__ir_fmax_f32(signed_bits * (CHANNEL_BYTES == 1 ? 1 / 127.0f : 1 / 32767.0f), -1));
    case FLOATING: return CHANNEL_BYTES == 2 ? as_uint(__load_half(bits)) : bits;
    case SIGNED: return signed_bits;
    default: return bits;
    }
}

HELPER uint encode(ulong format, uint4 colour, int channel) {
    uint bits = colour[STORED(channel)];
    float x = as_float(bits);
    int largest = CHANNEL_MASK / 2;
    switch (ENCODING) {
    case UNORM:
        x = __ir_fmin_f32(x > 0 ? x : 0, 1);
        return (int)__ir_rint_f32((IS_SRGB && STORED(channel) < 3 ? to_srgb(x) : x) * (int)CHANNEL_MASK);
    case SNORM: return (int)__ir_rint_f32(between((x == x ? x : 0) * largest, (float)~largest, (float)largest));
    case FLOATING: return CHANNEL_BYTES == 2 ? __store_half_f32(x, TO_NEAREST_EVEN) : bits;
    case SIGNED: return __s_clamp_i32(bits, ~largest, largest);
    default: return __ir_umin_i32(bits, CHANNEL_MASK);
    }
}

// A channel, in its place within its word of the pixel.
HELPER uint placed(ulong format, uint4 colour, int channel) {
    return (encode(format, colour, channel) & CHANNEL_MASK) << (channel * CHANNEL_BYTES % 4 * 8);
}

HELPER bool contains(int3 size, int3 at) {
    return ((uint)at.x < (uint)size.x) & ((uint)at.y < (uint)size.y) & ((uint)at.z < (uint)size.z);
}

HELPER global void *address(IMAGE_PARAMETERS, int3 at) {
    return data + (ulong)(at.z * pitch.y + at.y * pitch.x + at.x) * PIXEL_BYTES;
}

// The colour at any position. Outside the image it is the nearest pixel's, or that of a pixel of zeros, which is what
// OpenCL's border colours amount to.
HELPER uint4 colour_at(IMAGE_PARAMETERS, int3 at, bool has_border) {
    int3 inside = (int3)(__s_clamp_i32(at.x, 0, size.x - 1), __s_clamp_i32(at.y, 0, size.y - 1),
                         __s_clamp_i32(at.z, 0, size.z - 1));
    global void *place = address(IMAGE, inside);
    uint4 pixel = 0;
    switch (PIXEL_BYTES) {
    case 1: pixel.x = *(global uchar *)place; break;
    case 2: pixel.x = *(global ushort *)place; break;
    case 4: pixel.x = *(global uint *)place; break;
    case 8: pixel.xy = *(global uint2 *)place; break;
    default: pixel = *(global uint4 *)place;
    }
    if (has_border)
        pixel &= contains(size, at) ? ~0u : 0;
    return (uint4)(decode(format, pixel, 0), decode(format, pixel, 1), decode(format, pixel, 2), decode(format, pixel, 3));
}

// A read at whole coordinates, of which the first `rank` are not a layer.
uint4 __image_read(IMAGE_PARAMETERS, uint sampler, int rank, int3 at) {
    at.y = rank < 2 ? __s_clamp_i32(at.y, 0, size.y - 1) : at.y;
    at.z = rank < 3 ? __s_clamp_i32(at.z, 0, size.z - 1) : at.z;
    return colour_at(IMAGE, at, ADDRESSING == CLK_ADDRESS_CLAMP);
}

// Writes outside the image are dropped. OpenCL does not promise that, but GPUs do it and programs rely on it.
void __image_write(IMAGE_PARAMETERS, int3 at, uint4 colour) {
    if (!contains(size, at))
        return;
    uint4 parts = (uint4)(placed(format, colour, 0), CHANNELS > 1 ? placed(format, colour, 1) : 0,
                          CHANNELS > 2 ? placed(format, colour, 2) : 0, CHANNELS > 2 ? placed(format, colour, 3) : 0);
    global void *place = address(IMAGE, at);
    switch (PIXEL_BYTES) {
    case 1: *(global uchar *)place = parts.x; break;
    case 2: *(global ushort *)place = parts.x | parts.y; break;
    case 4: *(global uint *)place = parts.x | parts.y | parts.z | parts.w; break;
    case 8: *(global uint2 *)place = CHANNELS == 2 ? parts.xy : parts.xz | parts.yw; break;
    default: *(global uint4 *)place = parts;
    }
}

// Along one axis: the pixel that a coordinate falls in, or the two that it falls between and the bits of the second's
// weight.
HELPER int3 taps(float coordinate, int size, uint sampler) {
    bool linear = sampler & CLK_FILTER_LINEAR;
    if (sampler & CLK_NORMALIZED_COORDS_TRUE) {
        if (ADDRESSING == CLK_ADDRESS_REPEAT)
            coordinate -= __ir_floor_f32(coordinate);
        if (ADDRESSING == CLK_ADDRESS_MIRRORED_REPEAT)
            coordinate = __ir_fabs_f32(coordinate - 2 * __ir_rint_f32(0.5f * coordinate));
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

HELPER float4 blend(float4 first, float4 second, int3 taps) {
    float weight = as_float(taps.z);
    first *= 1 - weight;
    return (float4)(mul_add(second.x, weight, first.x), mul_add(second.y, weight, first.y),
                    mul_add(second.z, weight, first.z), mul_add(second.w, weight, first.w));
}

HELPER float4 blend_row(IMAGE_PARAMETERS, bool has_border, int3 x, int y, int z) {
    return blend(as_float4(colour_at(IMAGE, (int3)(x.x, y, z), has_border)),
                 as_float4(colour_at(IMAGE, (int3)(x.y, y, z), has_border)), x);
}

HELPER float4 blend_slice(IMAGE_PARAMETERS, bool has_border, int rank, int3 x, int3 y, int z) {
    float4 first = blend_row(IMAGE, has_border, x, y.x, z);
    return rank < 2 ? first : blend(first, blend_row(IMAGE, has_border, x, y.y, z), y);
}

// A read at real coordinates, of which the first `rank` are not a layer.
uint4 __image_sample(IMAGE_PARAMETERS, uint sampler, int rank, float3 at) {
    bool has_border = ADDRESSING == CLK_ADDRESS_CLAMP;
    // Integers cannot be blended.
    sampler &= ENCODING >= UNSIGNED ? ~CLK_FILTER_LINEAR : ~0;
    int3 x = taps(at.x, size.x, sampler);
    int3 y = rank > 1 ? taps(at.y, size.y, sampler) : (int3)layer(at.y, size.y);
    int3 z = rank > 2 ? taps(at.z, size.z, sampler) : (int3)layer(at.z, size.z);
    if (!(sampler & CLK_FILTER_LINEAR))
        return colour_at(IMAGE, (int3)(x.x, y.x, z.x), has_border);
    float4 first = blend_slice(IMAGE, has_border, rank, x, y, z.x);
    return as_uint4(rank < 3 ? first : blend(first, blend_slice(IMAGE, has_border, rank, x, y, z.y), z));
}
