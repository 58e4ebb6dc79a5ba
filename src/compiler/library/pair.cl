// Sums and products with their rounding errors. Operands must be far from overflow and underflow.

HELPER pair make_pair(real hi, real lo) { return (pair)(lo, hi); }

// a + b, where `a` is zero or has the larger exponent.
HELPER pair ordered_sum(real a, real b) {
    real sum = a + b;
    return make_pair(sum, b - (sum - a));
}

HELPER pair exact_sum(real a, real b) {
    real sum = a + b;
    real b_share = sum - a;
    return make_pair(sum, (a - (sum - b_share)) + (b - b_share));
}

// Rounds `x` to half its precision, so that products of such heads and of what they leave are exact.
HELPER real head(real x) {
    word unit = (word)1 << (FRACTION_BITS / 2 + 1);
    return from_bits((to_bits(x) + unit / 2) & -unit);
}

HELPER pair exact_product(real a, real b) {
    real product = a * b;
    if (FUSED_FMA)
        return make_pair(product, IR_F(fma)(a, b, -product));
    real a_head = head(a), a_tail = a - a_head;
    real b_head = head(b), b_tail = b - b_head;
    return make_pair(product, a_head * b_head - product + a_head * b_tail + a_tail * b_head + a_tail * b_tail);
}

// c - a * b, rounded once provided that the two nearly cancel.
HELPER real residual(real c, real a, real b) {
    if (FUSED_FMA)
        return IR_F(fma)(-a, b, c);
    pair product = exact_product(a, b);
    return c - product.hi - product.lo;
}

HELPER pair pair_times(pair a, real b) {
    pair product = exact_product(a.hi, b);
    return make_pair(product.hi, mul_add(a.lo, b, product.lo));
}

// Of the two numbers around an inexact sum, the one whose last bit is set. A later, coarser rounding of it gives what
// rounding the sum would.
HELPER real rounded_to_odd(pair x) {
    word truncated = to_bits(x.hi) - sign_is_set(times_sign(x.lo, x.hi));
    return F(fabs)(x.lo) > 0 ? from_bits(truncated | 1) : x.hi;
}
