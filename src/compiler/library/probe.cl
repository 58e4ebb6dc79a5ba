// What the device does where Vulkan leaves it open. src/probe.rs launches this and reads the results.

HELPER uint next_state(uint state) { return state * 1664525u + 1013904223u; }

// `zero` is unknown to the driver, so that it folds nothing.
void __probe(global ulong *results, uint zero, uint divisions, uint trips) {
    // (1 + e)(1 - e) - 1 is -e^2 if the product is not rounded, and 0 if it is.
    results[0] = __ir_fma_f32(as_float(0x3f800001u + zero), as_float(0x3f7ffffeu + zero), -1.0f) != 0.0f;
    // `DenormPreserve` does not bind a division or a root, and the library uses both as they are.
    float denormal = as_float(0x4000u + zero), two = as_float(0x40000000u + zero);
    results[1] = (as_uint(denormal * (two - 1.5f)) == 0x2000) & (as_uint(denormal / two) != 0) &
                 (__ir_rsqrt_f32(denormal) < 0x1p100f);
    if (__target_fp64()) {
        results[2] = __ir_fma_f64(as_double(0x3ff0000000000001ul + zero), as_double(0x3feffffffffffffeul + zero), -1.0) != 0.0;
        results[3] = as_ulong(as_double(4ul + zero) * as_double(0x3fe0000000000000ul + zero)) == 2;
    }

    // The divisors lie at the top of the range, where a reciprocal underflows.
    uint state = 1 + zero;
    ulong single_digest = 0, double_digest = 0;
    for (uint i = 0; i < divisions; i += 1 + zero) {
        float a = as_float(0x7e000000u | (state = next_state(state)) >> 8);
        float b = as_float(0x7e000000u | (state = next_state(state)) >> 8);
        single_digest += (ulong)as_uint(a / b) + as_uint(__ir_sqrt_f32(a));
        if (__target_fp64()) double_digest += as_ulong((double)a / (double)b) + as_ulong(__ir_sqrt_f64(a));
    }
    results[4] = single_digest;
    results[5] = double_digest;

    state = 1;
    for (uint i = 0; i < trips; i += 1 + zero) state = next_state(state);
    results[6] = state;
}
