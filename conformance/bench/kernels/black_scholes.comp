layout(binding = 0) readonly buffer Spots { float spots[]; };
layout(binding = 1) readonly buffer Strikes { float strikes[]; };
layout(binding = 2) readonly buffer Terms { float terms[]; };
layout(binding = 3) writeonly buffer Prices { float prices[]; };
layout(push_constant) uniform Scalars { float interest; float volatility; };

float normal(float d) {
    float k = 1.0 / (1.0 + 0.2316419 * abs(d));
    float series = k * (0.31938153 + k * (-0.356563782 + k * (1.781477937 + k * (-1.821255978 + k * 1.330274429))));
    float tail = 0.39894228 * exp(-0.5 * d * d) * series;
    return d > 0 ? 1.0 - tail : tail;
}

void main() {
    uint i = gl_GlobalInvocationID.x;
    float spot = spots[i], strike = strikes[i], term = terms[i], deviation = volatility * sqrt(term);
    float d = (log(spot / strike) + (interest + 0.5 * volatility * volatility) * term) / deviation;
    prices[i] = spot * normal(d) - strike * exp(-interest * term) * normal(d - deviation);
}
