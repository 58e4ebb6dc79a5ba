// Logarithms. An argument becomes 2^n (1 + f), with 1 + f between the square roots of 1/2 and 2.

// Returns f, for a positive finite `x`.
HELPER real reduce_to_near_one(real x, private real *n) {
    bool tiny = KEEP_DENORMALS & (x < MIN_NORMAL);
    word offset = to_bits(tiny ? lifted(x) : x) - to_bits(SQRT_HALF);
    int upper_half = offset >> (WIDTH - 32);
    *n = (upper_half >> (FRACTION_BITS + 32 - WIDTH)) - (tiny ? BIAS - 1 : 0);
    return from_bits((offset & (IMPLICIT_BIT - 1)) + to_bits(SQRT_HALF)) - 1;
}

// log(1 + f) - f. In double precision a division costs less than the terms that it saves.
HELPER real log_excess(real f) {
#if WIDTH == 32
    return f * f * log_polynomial(f);
#else
    real s = quotient(f, f + 2);
    real z = s * s;
    return s * mul_add(z, mul_add(z, atanh_polynomial(z), TWO_THIRDS), -f);
#endif
}

HELPER real finish_logarithm(real result, real x) {
    real special = is_zero(x) ? -INFINITE : x > 0 ? INFINITE : NOT_A_NUMBER;
    return is_positive_finite(x) ? result : special;
}

real F(log)(real x) {
    if (TIGHT(log2))
        return __ir_log2_f32(x) * LN_2;
    real n;
    real f = reduce_to_near_one(x, &n);
    return finish_logarithm(mul_add(n, LN_2, f + log_excess(f)), x);
}

// Here a device's logarithm may have a small absolute error, and not a small relative one.
HELPER bool is_near_one(real x) { return (x >= 0.5f) & (x <= 2); }

real F(log2)(real x) {
    if (TIGHT(log2) | (CLOSE(log2) & !is_near_one(x)))
        return __ir_log2_f32(x);
    real n;
    real f = reduce_to_near_one(x, &n);
    real result = n + mul_add(f, LOG2_E, log_excess(f) * LOG2_E);
    return CLOSE(log2) ? result : finish_logarithm(result, x);
}

real F(log10)(real x) {
    if (TIGHT(log2) & FUSED_FMA) {
        // Both parts of the factor are positive, so that an infinity stays one.
        const real head = LOG10_2_HEAD - 0x1p-17f, tail = LOG10_2_TAIL + 0x1p-17f;
        real binary = __ir_log2_f32(x);
        return IR_F(fma)(binary, head, binary * tail);
    }
    real n;
    real f = reduce_to_near_one(x, &n);
    real small = mul_add(log_excess(f), LOG10_E, mul_add(f, LOG10_E_LOW, n * LOG10_2_TAIL));
    return finish_logarithm(mul_add(n, LOG10_2_HEAD, mul_add(f, LOG10_E, small)), x);
}

// The logarithm of a positive finite number, with enough extra bits to be multiplied up to the edge of exp's range.
// It is 2 atanh s, where s = f / (f + 2).
HELPER pair log_as_pair(real x) {
    real n;
    real f = reduce_to_near_one(x, &n);
    real inverse = reciprocal(f + 2);
    real s = f * inverse;
    real s_error = residual(mul_add(s, (real)-2, f), s, f) * inverse;
    pair z = exact_product(s, s);

    pair sum = ordered_sum(n * LN_2_HEAD, 2 * s);
    real small = mul_add(s_error, mul_add(z.hi, (real)2, (real)2), mul_add(n, LN_2_TAIL, sum.lo));
#if WIDTH == 32
    return ordered_sum(sum.hi, mul_add(s * z.hi, mul_add(z.hi, atanh_polynomial(z.hi), TWO_THIRDS), small));
#else
    // The range is eight times as wide, so the cubic term needs a pair as well.
    pair cube = pair_times(z, s);
    pair cubic = pair_times(cube, TWO_THIRDS);
    small += mul_add(cube.hi, mul_add(z.hi, atanh_polynomial(z.hi), TWO_THIRDS_LOW), cubic.lo);
    sum = ordered_sum(sum.hi, cubic.hi);
    return ordered_sum(sum.hi, sum.lo + small);
#endif
}

real F(log1p)(real x) {
    real sum = 1 + x;
    real lost = x - (sum - 1);
    pair logarithm = log_as_pair(sum);
    real correction = sum < 1 / EPSILON ? quotient(lost, sum) : 0;
    return F(fabs)(x) < EPSILON / 4 ? x : finish_logarithm(logarithm.hi + (logarithm.lo + correction), sum);
}
