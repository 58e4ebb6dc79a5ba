// The normal distribution function, by Abramowitz and Stegun's formula 26.2.17.
float normal(float d) {
    float k = 1.0f / (1.0f + 0.2316419f * fabs(d));
    float series = k * (0.31938153f + k * (-0.356563782f + k * (1.781477937f + k * (-1.821255978f + k * 1.330274429f))));
    float tail = 0.39894228f * exp(-0.5f * d * d) * series;
    return d > 0 ? 1.0f - tail : tail;
}

kernel void black_scholes(global const float *spots, global const float *strikes, global const float *terms,
                          global float *prices, float interest, float volatility) {
    size_t i = get_global_id(0);
    float spot = spots[i], strike = strikes[i], term = terms[i], deviation = volatility * sqrt(term);
    float d = (log(spot / strike) + (interest + 0.5f * volatility * volatility) * term) / deviation;
    prices[i] = spot * normal(d) - strike * exp(-interest * term) * normal(d - deviation);
}
