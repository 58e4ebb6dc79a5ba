// Pixels: from their bits to colours and back. A colour is four words, the bits of floats or of integers.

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

// A packed pixel counts as one channel. Its components have so many bits each, red in the highest.
#define IS_PACKED DIGIT(12)
#define DEPTH(component) DIGIT(8 + (component))
#define LARGEST(component) ((1 << DEPTH(component)) - 1)
#define PLACE(component) (((component) < 1) * DEPTH(1) + ((component) < 2) * DEPTH(2) + ((component) < 3) * DEPTH(3))

enum { UNORM, SNORM, FLOATING, UNSIGNED, SIGNED };
enum { SOURCE_ZERO = 4, SOURCE_ONE };

HELPER float between(float x, float low, float high) { return __ir_fmin_f32(__ir_fmax_f32(x, low), high); }

HELPER float saturated(float x) { return __ir_fmin_f32(x > 0 ? x : 0, 1); }

HELPER float from_srgb(float x) {
    return x <= 0.04045f ? x * (1 / 12.92f) : x == 1 ? 1 : __native_powr_f32((x + 0.055f) * (1 / 1.055f), 2.4f);
}

HELPER float to_srgb(float x) { return x < 0.0031308f ? 12.92f * x : 1.055f * __native_powr_f32(x, 1 / 2.4f) - 0.055f; }

// One component of a pixel's colour, as the bits of a float or an integer.
HELPER uint decode(ulong format, uint4 pixel, int component) {
    uint source = SOURCE(component);
    if (source >= SOURCE_ZERO)
        return source == SOURCE_ZERO ? 0 : ENCODING >= UNSIGNED ? 1 : as_uint(1.0f);
    if (IS_PACKED) {
        // Each of these reciprocals takes the largest component to exactly 1.
        uint bits = DEPTH(component);
        float step = bits == 2 ? 1 / 3.0f : bits == 5 ? 1 / 31.0f : bits == 6 ? 1 / 63.0f : 1 / 1023.0f;
        return as_uint((int)(pixel.x >> PLACE(component) & LARGEST(component)) * step);
    }
    uint first = source * CHANNEL_BYTES, spare = 32 - 8 * CHANNEL_BYTES;
    uint bits = pixel[first / 4] >> (first % 4 * 8) & CHANNEL_MASK;
    int signed_bits = (int)(bits << spare) >> spare;
    switch (ENCODING) {
    case UNORM: {
        // So do these.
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
        x = saturated(x);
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

HELPER uint packed(ulong format, uint4 colour, int component) {
    return (int)__ir_rint_f32(saturated(as_float(colour[component])) * LARGEST(component)) << PLACE(component);
}

HELPER uint4 to_colour(ulong format, uint4 pixel) {
    return (uint4)(decode(format, pixel, 0), decode(format, pixel, 1), decode(format, pixel, 2), decode(format, pixel, 3));
}

// The words of a pixel, of which a small one has only the first.
HELPER uint4 to_pixel(ulong format, uint4 colour) {
    if (IS_PACKED)
        return packed(format, colour, 0) | packed(format, colour, 1) | packed(format, colour, 2) | packed(format, colour, 3);
    uint4 parts = (uint4)(placed(format, colour, 0), CHANNELS > 1 ? placed(format, colour, 1) : 0,
                          CHANNELS > 2 ? placed(format, colour, 2) : 0, CHANNELS > 2 ? placed(format, colour, 3) : 0);
    if (PIXEL_BYTES <= 4)
        return parts.x | parts.y | parts.z | parts.w;
    return PIXEL_BYTES == 8 && CHANNELS == 4 ? (parts.xz | parts.yw).xyxy : parts;
}

HELPER float nearest_half(float x) { return __load_half(__store_half_f32(x, TO_NEAREST_EVEN)); }

// The texel for a storage image that converts, but may neither saturate integers nor round halves to the nearest, and
// lacks the sRGB curve.
HELPER uint4 to_texel(ulong format, uint4 colour) {
    if (ENCODING >= UNSIGNED && CHANNEL_BYTES < 4)
        return (uint4)(encode(format, colour, 0), encode(format, colour, 1), encode(format, colour, 2), encode(format, colour, 3));
    float4 x = as_float4(colour);
    if (ENCODING == FLOATING && CHANNEL_BYTES == 2)
        x = (float4)(nearest_half(x.x), nearest_half(x.y), nearest_half(x.z), nearest_half(x.w));
    if (IS_SRGB)
        x.xyz = (float3)(to_srgb(saturated(x.x)), to_srgb(saturated(x.y)), to_srgb(saturated(x.z)));
    return as_uint4(x);
}

HELPER uint4 from_texel(ulong format, uint4 texel) {
    float4 x = as_float4(texel);
    return IS_SRGB ? as_uint4((float4)(from_srgb(x.x), from_srgb(x.y), from_srgb(x.z), x.w)) : texel;
}
