// Reduces an angle to n pi/2 + r, with n whole and |r| about pi/4 at most. Only the low two bits of n are kept.

#if WIDTH == 32

// The 32 bits that start `shift` bits into `high`.
HELPER uint funnel(uint high, uint low, int shift) { return high << shift | low >> 1 >> (31 - shift); }

// Word `n` of 2/pi, whose point comes after two words of zeros.
HELPER uint digits_of_two_by_pi(int n) {
    ulong two = n < 2 ? 0 : n < 4 ? TWO_BY_PI_1 : n < 6 ? TWO_BY_PI_2 : n < 8 ? TWO_BY_PI_3 : TWO_BY_PI_4;
    return n % 2 ? two : two >> 32;
}

// The word that lies `n` after the one with bit `position`. Single precision can choose among constants.
HELPER uint digits_at(int position, int n) {
    uint early = position < 64 ? digits_of_two_by_pi(n + 1) : digits_of_two_by_pi(n + 2);
    uint late = position < 160 ? digits_of_two_by_pi(n + 4) : digits_of_two_by_pi(n + 5);
    return position < 96 ? early : position < 128 ? digits_of_two_by_pi(n + 3) : late;
}

// Payne and Hanek's method: the integer significand times just those bits of 2/pi that reach the last turn.
HELPER float reduce_large_angle(float x, private int *quadrant) {
    uint significand = (to_bits(x) & (IMPLICIT_BIT - 1)) | IMPLICIT_BIT;
    int position = exponent_field(x) - BIAS - FRACTION_BITS + 62, shift = position & 31;
    uint4 digits = (uint4)(digits_at(position, 0), digits_at(position, 1), digits_at(position, 2), digits_at(position, 3));
    uint middle = funnel(digits.y, digits.z, shift);
    uint carried = __ir_umulhi_i32(significand, funnel(digits.z, digits.w, shift));
    uint low = significand * middle + carried;
    uint high = significand * funnel(digits.x, digits.y, shift) + __ir_umulhi_i32(significand, middle) + (low < carried);

    *quadrant = (high + (1 << 29)) >> 30;
    // Up to 30 leading bits cancel, so all 62 are converted, in three exact pieces.
    float top = (float)((int)(high << 2) >> 10) * 0x1p-22f;
    pair fraction = ordered_sum(top, (float)(funnel(high, low, 24) >> 8) * 0x1p-46f);
    float rest = mul_add((float)(low & 0xffff), 0x1p-62f, fraction.lo);
    return mul_add(fraction.hi, HALF_PI, mul_add(fraction.hi, HALF_PI_LOW, rest * HALF_PI));
}

#else

// The 64 bits that start `shift` bits into `high`.
HELPER ulong funnel(ulong high, ulong low, int shift) { return high << shift | low >> 1 >> (63 - shift); }

HELPER double reduce_large_angle(double x, private int *quadrant) {
    ulong significand = (to_bits(x) & (IMPLICIT_BIT - 1)) | IMPLICIT_BIT;
    int position = __s_max_i32(exponent_field(x) - BIAS - FRACTION_BITS + 62, 0);
    constant ulong *digits = two_by_pi + (position >> 6);
    int shift = position & 63;
    ulong middle = funnel(digits[1], digits[2], shift);
    ulong carried = __u_mul_hi_i64(significand, funnel(digits[2], digits[3], shift));
    ulong low = significand * middle + carried;
    ulong high = significand * funnel(digits[0], digits[1], shift) + __u_mul_hi_i64(significand, middle);
    high += low < carried;

    *quadrant = (high + (1UL << 61)) >> 62;
    // Up to 62 leading bits cancel, so all 126 are converted, in three exact pieces.
    double top = (double)((long)(high << 2) >> 22) * 0x1p-42;
    double centre = (double)(long)(funnel(high, low, 44) >> 22) * 0x1p-84;
    double bottom = (double)(long)(low & ((1UL << 42) - 1)) * 0x1p-126;
    pair fraction = ordered_sum(top, centre);
    fraction = ordered_sum(fraction.hi, fraction.lo + bottom);
    pair angle = pair_times(fraction, HALF_PI);
    return angle.hi + mul_add(fraction.hi, HALF_PI_LOW, angle.lo);
}

#endif

// Returns r for an `x` that is not negative, or NaN if it is not finite.
HELPER real reduce_angle(real x, private int *quadrant) {
    real turns = mul_add(x, 2 * INVERSE_PI, ROUNDER);
    real n = turns - ROUNDER;
    *quadrant = to_bits(turns);
    real r;
    if (FUSED_FMA)
        r = IR_F(fma)(n, -HALF_PI_LOWER, IR_F(fma)(n, -HALF_PI_LOW, IR_F(fma)(n, -HALF_PI, x)));
    else
        r = x - n * HALF_PI_1 - n * HALF_PI_2 - n * HALF_PI_3 - n * HALF_PI_4;

    if (x > (FUSED_FMA ? BY_WIDTH(0x1p17f, 0x1p40) : BY_WIDTH(0x1p12f, 0x1p21)))
        r = reduce_large_angle(x, quadrant) + (is_finite(x) ? 0 : NOT_A_NUMBER);
    return r;
}

// The same for the angle pi x. It gives zero exactly when `x` is a multiple of 1/2.
HELPER real reduce_half_turns(real x, private int *quadrant) {
    real within_turn = mul_add(IR_F(floor)(x * 0.5f), (real)-2, x);
    real turns = mul_add(within_turn, (real)2, ROUNDER);
    *quadrant = to_bits(turns);
    real rest = mul_add(turns - ROUNDER, (real)-0.5f, within_turn);
    return mul_add(rest, 2 * HALF_PI, rest * (2 * HALF_PI_LOW));
}
