// Geometric functions. Helpers take four components and a constant count of those in use; the others fold away.

HELPER real4 padded(real x) { return (real4)(x, 0, 0, 0); }
HELPER real4 padded(real2 v) { return (real4)(v.x, v.y, 0, 0); }
HELPER real4 padded(real3 v) { return (real4)(v.x, v.y, v.z, 0); }
HELPER real4 padded(real4 v) { return v; }

HELPER real4 difference(real4 a, real4 b) {
    return (real4)(subtract(a.x, b.x), subtract(a.y, b.y), subtract(a.z, b.z), subtract(a.w, b.w));
}

// Components beyond the third are ignored, and left zero.
HELPER real4 cross_product(real4 a, real4 b) {
    real4 right = (real4)(F(multiply)(a.z, b.y), F(multiply)(a.x, b.z), F(multiply)(a.y, b.x), 0);
    real4 left = (real4)(F(multiply)(a.y, b.z), F(multiply)(a.z, b.x), F(multiply)(a.x, b.y), 0);
    return difference(left, right);
}

HELPER real dot_product(real4 a, real4 b, int components) {
    real sum = F(multiply)(a.x, b.x);
    sum = components > 1 ? mul_add_keeping_denormals(a.y, b.y, sum) : sum;
    sum = components > 2 ? mul_add_keeping_denormals(a.z, b.z, sum) : sum;
    return components > 3 ? mul_add_keeping_denormals(a.w, b.w, sum) : sum;
}

HELPER real sum_of_squares(real4 v, int components) {
    real sum = v.x * v.x;
    sum = components > 1 ? mul_add(v.y, v.y, sum) : sum;
    sum = components > 2 ? mul_add(v.z, v.z, sum) : sum;
    return components > 3 ? mul_add(v.w, v.w, sum) : sum;
}

// Multiplies `v` by 2^-exponent, where its squares would otherwise overflow or lose bits to underflow.
HELPER real4 moderated(real4 v, int components, private int *exponent) {
    real sum = sum_of_squares(v, components);
    *exponent = 0;
    if (sum < MIN_NORMAL / (EPSILON * EPSILON)) {
        *exponent = 1 - BIAS + FRACTION_BITS;
        v = (real4)(lifted(v.x), lifted(v.y), lifted(v.z), lifted(v.w)) * EPSILON;
    } else if (sum > EPSILON / MIN_NORMAL) {
        *exponent = (BIAS + 1) * 3 / 4;
        v *= POWER_OF_TWO(-*exponent);
    }
    return v;
}

HELPER real vector_length(real4 v, int components) {
    if (components == 1)
        return F(fabs)(v.x);
    if (WIDTH == 32) {
        real largest = IR_F(fmax)(F(fabs)(v.x), F(fabs)(v.y));
        largest = components > 2 ? IR_F(fmax)(largest, F(fabs)(v.z)) : largest;
        largest = components > 3 ? IR_F(fmax)(largest, F(fabs)(v.w)) : largest;
        real reciprocal, unit = unit_of(largest, &reciprocal);
        return root(sum_of_squares(v * reciprocal, components)) * unit;
    }
    int exponent;
    real result = root(sum_of_squares(moderated(v, components, &exponent), components));
    return SOFT_DENORMALS && exponent < 0 ? F(ldexp)(result, exponent) : result * POWER_OF_TWO(exponent);
}

HELPER real4 times(real4 v, real k) {
    return (real4)(F(multiply)(v.x, k), F(multiply)(v.y, k), F(multiply)(v.z, k), F(multiply)(v.w, k));
}

// What stands for a component when some component is infinite.
HELPER real beside_infinity(real x) { return is_infinite(x) ? F(copysign)(1, x) : F(copysign)(0, x); }

HELPER real4 unit_vector(real4 v, int components) {
    if (components == 1)
        return padded(is_nan(v.x) ? v.x : F(sign)(v.x));
    int exponent;
    real4 moderate = moderated(v, components, &exponent);
    real sum = sum_of_squares(moderate, components);
    v = exponent < 0 ? moderate : v;
    if (sum == INFINITE) {
        v = (real4)(beside_infinity(v.x), beside_infinity(v.y), beside_infinity(v.z), beside_infinity(v.w));
        sum = sum_of_squares(v, components);
        exponent = 0;
    }
    // A long vector is scaled down last, or its small components would vanish.
    v = times(v, quotient((real)1, root(sum == 0 ? 1 : sum)));
    return exponent > 0 ? times(v, POWER_OF_TWO(-exponent)) : v;
}

// G(length, 3) is __length_f32x3.
#define G(name, components) JOIN(F(name), x##components)

#define GEOMETRIC(T, components, used)                                                                             \
    real G(dot, components)(T a, T b) { return dot_product(padded(a), padded(b), components); }                    \
    real G(length, components)(T v) { return vector_length(padded(v), components); }                               \
    real G(distance, components)(T a, T b) { return vector_length(difference(padded(a), padded(b)), components); } \
    T G(normalize, components)(T v) { return unit_vector(padded(v), components).used; }                            \
    real G(fast_length, components)(T v) { return IR_F(sqrt)(sum_of_squares(padded(v), components)); }             \
    real G(fast_distance, components)(T a, T b) { return G(fast_length, components)(a - b); }                      \
    T G(fast_normalize, components)(T v) {                                                                         \
        real sum = sum_of_squares(padded(v), components);                                                          \
        return v * (sum < MIN_NORMAL ? 1 : IR_F(rsqrt)(sum));                                                      \
    }

GEOMETRIC(real, 1, x)
GEOMETRIC(real2, 2, xy)
GEOMETRIC(real3, 3, xyz)
GEOMETRIC(real4, 4, xyzw)

real3 G(cross, 3)(real3 a, real3 b) { return cross_product(padded(a), padded(b)).xyz; }
real4 G(cross, 4)(real4 a, real4 b) { return cross_product(a, b); }
