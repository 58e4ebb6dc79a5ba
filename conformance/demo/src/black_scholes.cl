float gaussian_integral(float x) {
    return 0.5f * erfc(x * -M_SQRT1_2_F);
}

// The price of a European call option.
kernel void price_calls(global const float *spots, global const float *strikes, global const float *terms,
                        float interest, float volatility, global float *prices) {
    size_t i = get_global_id(0);
    float deviation = volatility * sqrt(terms[i]);
    float upper = (log(spots[i] / strikes[i]) + (interest + 0.5f * volatility * volatility) * terms[i]) / deviation;
    float discounted = strikes[i] * exp(-interest * terms[i]);
    prices[i] = spots[i] * gaussian_integral(upper) - discounted * gaussian_integral(upper - deviation);
}
