// Written by scripts/coefficients.py. Change that script, not this file.

#define SQRT_HALF BY_WIDTH(0x1.6a09e6p-1f, 0x1.6a09e667f3bcdp-1)
#define CBRT_2 BY_WIDTH(0x1.428a3p+0f, 0x1.428a2f98d728bp+0)
#define CBRT_4 BY_WIDTH(0x1.965feap+0f, 0x1.965fea53d6e3dp+0)
#define LOG2_10 BY_WIDTH(0x1.a934fp+1f, 0x1.a934f0979a371p+1)
#define LOG2_E BY_WIDTH(0x1.715476p+0f, 0x1.71547652b82fep+0)
#define LN_2 BY_WIDTH(0x1.62e43p-1f, 0x1.62e42fefa39efp-1)
#define LN_10 BY_WIDTH(0x1.26bb1cp+1f, 0x1.26bb1bbb55516p+1)
#define INVERSE_PI BY_WIDTH(0x1.45f306p-2f, 0x1.45f306dc9c883p-2)
#define TWO_BY_SQRT_PI BY_WIDTH(0x1.20dd76p+0f, 0x1.20dd750429b6dp+0)
#define DEGREES_PER_RADIAN BY_WIDTH(0x1.ca5dc2p+5f, 0x1.ca5dc1a63c1f8p+5)
#define RADIANS_PER_DEGREE BY_WIDTH(0x1.1df46ap-6f, 0x1.1df46a2529d39p-6)
#define LN_2_HEAD BY_WIDTH(0x1.62e4p-1f, 0x1.62e42fefa4p-1)
#define LN_2_TAIL BY_WIDTH(0x1.7f7d1cp-20f, -0x1.8432a1b0e2634p-43)
#define LOG10_2_HEAD BY_WIDTH(0x1.3442p-2f, 0x1.34413509f8p-2)
#define LOG10_2_TAIL BY_WIDTH(-0x1.95ec1p-19f, -0x1.80433b83b532ap-44)
#define LOG10_E BY_WIDTH(0x1.bcb7b2p-2f, 0x1.bcb7b1526e50ep-2)
#define LOG10_E_LOW BY_WIDTH(-0x1.5b235ep-27f, 0x1.95355baaafad3p-57)
#define TWO_THIRDS BY_WIDTH(0x1.555556p-1f, 0x1.5555555555555p-1)
#define TWO_THIRDS_LOW BY_WIDTH(-0x1.555556p-26f, 0x1.5555555555555p-55)
#define HALF_PI BY_WIDTH(0x1.921fb6p+0f, 0x1.921fb54442d18p+0)
#define HALF_PI_LOW BY_WIDTH(-0x1.777a5cp-25f, 0x1.1a62633145c07p-54)
#define HALF_PI_LOWER BY_WIDTH(-0x1.ee59dap-50f, -0x1.f1976b7ed8fbcp-110)
#define HALF_PI_1 BY_WIDTH(0x1.922p+0f, 0x1.921fb544p+0)
#define HALF_PI_2 BY_WIDTH(-0x1.2aep-18f, 0x1.0b4611a6p-34)
#define HALF_PI_3 BY_WIDTH(-0x1.deap-31f, 0x1.3198a2ep-69)
#define HALF_PI_4 BY_WIDTH(0x1.184698p-44f, 0x1.b839a252049c1p-104)
#define EXP_OVERFLOW BY_WIDTH(0x1.62e43p+6f, 0x1.62e42fefa39fp+9)
#define EXP_UNDERFLOW BY_WIDTH(-0x1.5d589ep+6f, -0x1.6232bdd7abcd2p+9)
#define EXP10_OVERFLOW BY_WIDTH(0x1.344136p+5f, 0x1.34413509f79ffp+8)
#define EXP10_UNDERFLOW BY_WIDTH(-0x1.2f703p+5f, -0x1.33a7146f72a41p+8)
#define QUARTER_PI_FIXED 0xc90fdaa22168c234UL

// 2 / pi in base 2^64, from its integer part down.
#define TWO_BY_PI_1 0xa2f9836e4e441529UL
#define TWO_BY_PI_2 0xfc2757d1f534ddc0UL
#define TWO_BY_PI_3 0xdb6295993c439041UL
#define TWO_BY_PI_4 0xfe5163abdebbc561UL
static constant ulong two_by_pi[] = {
    0x0000000000000000UL, 0xa2f9836e4e441529UL, 0xfc2757d1f534ddc0UL, 0xdb6295993c439041UL, 0xfe5163abdebbc561UL,
    0xb7246e3a424dd2e0UL, 0x06492eea09d1921cUL, 0xfe1deb1cb129a73eUL, 0xe88235f52ebb4484UL, 0xe99c7026b45f7e41UL,
    0x3991d639835339f4UL, 0x9c845f8bbdf9283bUL, 0x1ff897ffde05980fUL, 0xef2f118b5a0a6d1fUL, 0x6d367ecf27cb09b7UL,
    0x4f463f669e5fea2dUL, 0x7527bac7ebe5f17bUL, 0x3d0739f78a5292eaUL, 0x6bfb5fb11f8d5d08UL, 0x56033046fc7b6babUL,
};

// exp(x) = 1 + x P(x); P on [-0.3467, 0.3467]; relative error 2^-23.3.
HELPER float exp_polynomial(float x) {
    float p = 0x1.0fa8aap-7f;
    p = mul_add(p, x, 0x1.573aa6p-5f);
    p = mul_add(p, x, 0x1.555a6ap-3f);
    p = mul_add(p, x, 0x1.fffdc4p-2f);
    return mul_add(p, x, 0x1.fffff6p-1f);
}

// exp(x) = 1 + x P(x); P on [-0.3467, 0.3467]; relative error 2^-56.2.
HELPER double exp_polynomial(double x) {
    double p = 0x1.ad590ac5b495p-26;
    p = mul_add(p, x, 0x1.28afbfaddd19p-22);
    p = mul_add(p, x, 0x1.71df495a7f835p-19);
    p = mul_add(p, x, 0x1.a0199731b95bap-16);
    p = mul_add(p, x, 0x1.a01a01116507p-13);
    p = mul_add(p, x, 0x1.6c16c18569e85p-10);
    p = mul_add(p, x, 0x1.111111112f9fap-7);
    p = mul_add(p, x, 0x1.5555555550151p-5);
    p = mul_add(p, x, 0x1.55555555554b3p-3);
    p = mul_add(p, x, 0x1.000000000000bp-1);
    return mul_add(p, x, 0x1p+0);
}

// 2^x = 1 + x P(x); P on [-0.5, 0.5]; relative error 2^-23.1.
HELPER float exp2_polynomial(float x) {
    float p = 0x1.5bbbp-10f;
    p = mul_add(p, x, 0x1.3cea8p-7f);
    p = mul_add(p, x, 0x1.c6b75p-5f);
    p = mul_add(p, x, 0x1.ebf9bcp-3f);
    return mul_add(p, x, 0x1.62e42ap-1f);
}

// 2^x = 1 + x P(x); P on [-0.5, 0.5]; relative error 2^-55.0.
HELPER double exp2_polynomial(double x) {
    double p = 0x1.e79b6ef0656f1p-32;
    p = mul_add(p, x, 0x1.e61b4ccd0314ap-28);
    p = mul_add(p, x, 0x1.b5267d1341edcp-24);
    p = mul_add(p, x, 0x1.62bfc79efdb26p-20);
    p = mul_add(p, x, 0x1.ffcbfba9663c9p-17);
    p = mul_add(p, x, 0x1.4309130ed8169p-13);
    p = mul_add(p, x, 0x1.5d87fe78cd72fp-10);
    p = mul_add(p, x, 0x1.3b2ab6fba011ep-7);
    p = mul_add(p, x, 0x1.c6b08d7049fe8p-5);
    p = mul_add(p, x, 0x1.ebfbdff82c5a4p-3);
    return mul_add(p, x, 0x1.62e42fefa39efp-1);
}

// exp(x) - 1 = x + x^2 P(x); P on [-0.348, 0.348]; relative error 2^-25.8.
HELPER float expm1_polynomial(float x) {
    float p = 0x1.6bebf2p-10f;
    p = mul_add(p, x, 0x1.1229bp-7f);
    p = mul_add(p, x, 0x1.555678p-5f);
    p = mul_add(p, x, 0x1.5554aep-3f);
    return mul_add(p, x, 0x1.fffffep-2f);
}

// exp(x) - 1 = x + x^2 P(x); P on [-0.348, 0.348]; relative error 2^-60.7.
HELPER double expm1_polynomial(double x) {
    double p = 0x1.1ee88df401938p-29;
    p = mul_add(p, x, 0x1.af60778c657bdp-26);
    p = mul_add(p, x, 0x1.27e53712a65f8p-22);
    p = mul_add(p, x, 0x1.71ddf76ef2e3p-19);
    p = mul_add(p, x, 0x1.a01a017aeac44p-16);
    p = mul_add(p, x, 0x1.a01a01b035961p-13);
    p = mul_add(p, x, 0x1.6c16c16c1f4b1p-10);
    p = mul_add(p, x, 0x1.111111110f6p-7);
    p = mul_add(p, x, 0x1.555555555553ep-5);
    p = mul_add(p, x, 0x1.5555555555559p-3);
    return mul_add(p, x, 0x1p-1);
}

// log(1 + x) = x + x^2 P(x); P on [-0.2929, 0.4143]; relative error 2^-24.8.
HELPER float log_polynomial(float x) {
    float p = 0x1.65b1dcp-4f;
    p = mul_add(p, x, -0x1.2501bcp-3f);
    p = mul_add(p, x, 0x1.318738p-3f);
    p = mul_add(p, x, -0x1.535d9cp-3f);
    p = mul_add(p, x, 0x1.98d2ap-3f);
    p = mul_add(p, x, -0x1.000498p-2f);
    p = mul_add(p, x, 0x1.5556f4p-2f);
    return mul_add(p, x, -0x1.fffffap-2f);
}

// 2 atanh(x) = 2 x + 2/3 x^3 + x^5 P(x^2); P on [0, 0.02945]; relative error 2^-36.5.
HELPER float atanh_polynomial(float x) {
    float p = 0x1.df9ba8p-3f;
    p = mul_add(p, x, 0x1.2452a2p-2f);
    return mul_add(p, x, 0x1.999ap-2f);
}

// 2 atanh(x) = 2 x + 2/3 x^3 + x^5 P(x^2); P on [0, 0.02945]; relative error 2^-65.5.
HELPER double atanh_polynomial(double x) {
    double p = 0x1.0e42a9af9b8fep-3;
    p = mul_add(p, x, 0x1.0f7fed6e9da9ap-3);
    p = mul_add(p, x, 0x1.3b1eebb7c98f6p-3);
    p = mul_add(p, x, 0x1.745ce9e619f43p-3);
    p = mul_add(p, x, 0x1.c71c722d5b7fdp-3);
    p = mul_add(p, x, 0x1.2492492457dfbp-2);
    return mul_add(p, x, 0x1.9999999999b3p-2);
}

// cbrt(x) = P(x); P on [1, 2]; relative error 2^-13.7.
HELPER float cbrt_polynomial(float x) {
    float p = 0x1.7a8d68p-6f;
    p = mul_add(p, x, -0x1.4dc302p-3f);
    p = mul_add(p, x, 0x1.2c9a2ep-1f);
    return mul_add(p, x, 0x1.1b0bbap-1f);
}

// cbrt(x) = P(x); P on [1, 2]; relative error 2^-16.7.
HELPER double cbrt_polynomial(double x) {
    double p = -0x1.5b749cc254d71p-7;
    p = mul_add(p, x, 0x1.609eb977be71fp-4);
    p = mul_add(p, x, -0x1.33d2069fe5ea6p-2);
    p = mul_add(p, x, 0x1.6fb12117e6aacp-1);
    return mul_add(p, x, 0x1.0393129b112b6p-1);
}

// sin(x) = x + x^3 P(x^2); P on [0, 0.64]; relative error 2^-26.8.
HELPER float sin_polynomial(float x) {
    float p = -0x1.990266p-13f;
    p = mul_add(p, x, 0x1.11067ap-7f);
    return mul_add(p, x, -0x1.555544p-3f);
}

// sin(x) = x + x^3 P(x^2); P on [0, 0.64]; relative error 2^-56.8.
HELPER double sin_polynomial(double x) {
    double p = 0x1.5d6d7306c4c97p-33;
    p = mul_add(p, x, -0x1.ae5de5470ad1ep-26);
    p = mul_add(p, x, 0x1.71de34d3ff106p-19);
    p = mul_add(p, x, -0x1.a01a019b563e3p-13);
    p = mul_add(p, x, 0x1.111111110f2aep-7);
    return mul_add(p, x, -0x1.5555555555545p-3);
}

// cos(x) = 1 + x^2 P(x^2); P on [0, 0.64]; relative error 2^-24.1.
HELPER float cos_polynomial(float x) {
    float p = -0x1.64019ap-10f;
    p = mul_add(p, x, 0x1.553cb6p-5f);
    return mul_add(p, x, -0x1.ffffaap-2f);
}

// cos(x) = 1 + x^2 P(x^2); P on [0, 0.64]; relative error 2^-57.4.
HELPER double cos_polynomial(double x) {
    double p = -0x1.8f4d43becf0e2p-37;
    p = mul_add(p, x, 0x1.1ee91b0810a4ap-29);
    p = mul_add(p, x, -0x1.27e4f6a94bf93p-22);
    p = mul_add(p, x, 0x1.a01a019a627a4p-16);
    p = mul_add(p, x, -0x1.6c16c16c131bp-10);
    p = mul_add(p, x, 0x1.5555555555532p-5);
    return mul_add(p, x, -0x1p-1);
}

// tan(x) = x + x^3 P(x^2); P on [0, 0.64]; relative error 2^-25.0.
HELPER float tan_polynomial(float x) {
    float p = 0x1.404106p-7f;
    p = mul_add(p, x, 0x1.42f41p-9f);
    p = mul_add(p, x, 0x1.96f668p-6f);
    p = mul_add(p, x, 0x1.b49bap-5f);
    p = mul_add(p, x, 0x1.1134f4p-3f);
    return mul_add(p, x, 0x1.5554bcp-2f);
}

// tan(x) = x + x^3 P(x^2); P on [0, 0.64]; relative error 2^-55.0.
HELPER double tan_polynomial(double x) {
    double p = 0x1.7dc4ce65b6e1fp-16;
    p = mul_add(p, x, -0x1.bb76a8ac1133ep-15);
    p = mul_add(p, x, 0x1.b63a480d29ee2p-14);
    p = mul_add(p, x, -0x1.68b390d33c916p-15);
    p = mul_add(p, x, 0x1.376ed4ddb96cep-13);
    p = mul_add(p, x, 0x1.c5f761a22413ap-13);
    p = mul_add(p, x, 0x1.390e0a4447271p-11);
    p = mul_add(p, x, 0x1.7d3a06bfd88cfp-10);
    p = mul_add(p, x, 0x1.d6dbff394a9a5p-9);
    p = mul_add(p, x, 0x1.226dfe261e72bp-7);
    p = mul_add(p, x, 0x1.664f4a638f927p-6);
    p = mul_add(p, x, 0x1.ba1ba1b070746p-5);
    p = mul_add(p, x, 0x1.111111111d9dap-3);
    return mul_add(p, x, 0x1.555555555549fp-2);
}

// asin(x) = x + x^3 P(x^2); P on [0, 0.25]; relative error 2^-27.3.
HELPER float asin_polynomial(float x) {
    float p = 0x1.596b6ep-5f;
    p = mul_add(p, x, 0x1.8c2a46p-6f);
    p = mul_add(p, x, 0x1.747e14p-5f);
    p = mul_add(p, x, 0x1.3301e6p-4f);
    return mul_add(p, x, 0x1.5555c8p-3f);
}

// asin(x) = x + x^3 P(x^2); P on [0, 0.25]; relative error 2^-55.7.
HELPER double asin_polynomial(double x) {
    double p = 0x1.056cd343d536ep-5;
    p = mul_add(p, x, -0x1.09d143da3adc2p-6);
    p = mul_add(p, x, 0x1.3ff35953b34b4p-6);
    p = mul_add(p, x, 0x1.abd177cf3f3f1p-8);
    p = mul_add(p, x, 0x1.8ec2b7c14264cp-7);
    p = mul_add(p, x, 0x1.c6fdcd6331714p-7);
    p = mul_add(p, x, 0x1.1c6be0fa9acbep-6);
    p = mul_add(p, x, 0x1.6e89f44d3c81p-6);
    p = mul_add(p, x, 0x1.f1c72c3855634p-6);
    p = mul_add(p, x, 0x1.6db6db427cc8ep-5);
    p = mul_add(p, x, 0x1.333333336e7bep-4);
    return mul_add(p, x, 0x1.555555555539p-3);
}

// atan(x) = x + x^3 P(x^2); P on [0, 1]; relative error 2^-25.2.
HELPER float atan_polynomial(float x) {
    float p = 0x1.7ed2b2p-9f;
    p = mul_add(p, x, -0x1.0c2c5cp-6f);
    p = mul_add(p, x, 0x1.61fe1ap-5f);
    p = mul_add(p, x, -0x1.3556d2p-4f);
    p = mul_add(p, x, 0x1.b4e136p-4f);
    p = mul_add(p, x, -0x1.230adcp-3f);
    p = mul_add(p, x, 0x1.9978f4p-3f);
    return mul_add(p, x, -0x1.5554dcp-2f);
}

// atan(x) = x + x^3 P(x^2); P on [0, 1]; relative error 2^-54.3.
HELPER double atan_polynomial(double x) {
    double p = 0x1.bbc4122413b53p-17;
    p = mul_add(p, x, -0x1.3f1bb3b378ba3p-13);
    p = mul_add(p, x, 0x1.b3db3cd5ed639p-11);
    p = mul_add(p, x, -0x1.7a2295d818fe4p-9);
    p = mul_add(p, x, 0x1.d7a20d615f17p-8);
    p = mul_add(p, x, -0x1.c77ee3e11402p-7);
    p = mul_add(p, x, 0x1.68337230eed6bp-6);
    p = mul_add(p, x, -0x1.e9f21bab931ep-6);
    p = mul_add(p, x, 0x1.2c2bbb1e09ea9p-5);
    p = mul_add(p, x, -0x1.59a2a1d9d609bp-5);
    p = mul_add(p, x, 0x1.82da49e3bf67ap-5);
    p = mul_add(p, x, -0x1.ae5e45ffaa608p-5);
    p = mul_add(p, x, 0x1.e1bb9b896b408p-5);
    p = mul_add(p, x, -0x1.110e502642cf4p-4);
    p = mul_add(p, x, 0x1.3b13667731f6cp-4);
    p = mul_add(p, x, -0x1.745d11ab0ecc3p-4);
    p = mul_add(p, x, 0x1.c71c717f963dap-4);
    p = mul_add(p, x, -0x1.249249237e2bbp-3);
    p = mul_add(p, x, 0x1.999999999554ap-3);
    return mul_add(p, x, -0x1.5555555555526p-2);
}

// sinh(x) = x + x^3 P(x^2); P on [0, 1]; relative error 2^-25.2.
HELPER float sinh_polynomial(float x) {
    float p = 0x1.ab3c38p-13f;
    p = mul_add(p, x, 0x1.10f77cp-7f);
    return mul_add(p, x, 0x1.555598p-3f);
}

// sinh(x) = x + x^3 P(x^2); P on [0, 1]; relative error 2^-56.6.
HELPER double sinh_polynomial(double x) {
    double p = 0x1.b4c75aaf314f4p-41;
    p = mul_add(p, x, 0x1.611a561cce352p-33);
    p = mul_add(p, x, 0x1.ae64671b1d5f9p-26);
    p = mul_add(p, x, 0x1.71de3a465b148p-19);
    p = mul_add(p, x, 0x1.a01a01a02899ep-13);
    p = mul_add(p, x, 0x1.11111111110a6p-7);
    return mul_add(p, x, 0x1.5555555555556p-3);
}

// erf(x) = x + x P(x^2); P on [0, 1]; relative error 2^-27.8.
HELPER float erf_polynomial(float x) {
    float p = 0x1.496a1ap-14f;
    p = mul_add(p, x, -0x1.a3f6f8p-11f);
    p = mul_add(p, x, 0x1.5405bp-8f);
    p = mul_add(p, x, -0x1.b7f90cp-6f);
    p = mul_add(p, x, 0x1.ce2cf8p-4f);
    p = mul_add(p, x, -0x1.81273ep-2f);
    return mul_add(p, x, 0x1.06eba8p-3f);
}

// erf(x) = x + x P(x^2); P on [0, 1]; relative error 2^-55.2.
HELPER double erf_polynomial(double x) {
    double p = -0x1.abae4dd283f5cp-31;
    p = mul_add(p, x, 0x1.d71b0fe2d8944p-27);
    p = mul_add(p, x, -0x1.5c0726e959e88p-23);
    p = mul_add(p, x, 0x1.b97fd3d16805ep-20);
    p = mul_add(p, x, -0x1.f4ca4d6d926f4p-17);
    p = mul_add(p, x, 0x1.f9a2baa8d2c5ep-14);
    p = mul_add(p, x, -0x1.c02db03dd4831p-11);
    p = mul_add(p, x, 0x1.565bccf92b18cp-8);
    p = mul_add(p, x, -0x1.b82ce311fa93p-6);
    p = mul_add(p, x, 0x1.ce2f21a040d16p-4);
    p = mul_add(p, x, -0x1.812746b0379bdp-2);
    return mul_add(p, x, 0x1.06eba8214db68p-3);
}

// erfc(x) exp(x^2) (x + 2) / 2 = 1 + u P(u - 1/2), where u = x / (x + 2); P on [-0.5, 0.336]; relative error 2^-23.2.
HELPER float erfc_polynomial(float x) {
    float p = -0x1.df8418p-5f;
    p = mul_add(p, x, -0x1.34cab8p-6f);
    p = mul_add(p, x, 0x1.ac732ap-4f);
    p = mul_add(p, x, 0x1.9ef6c4p-5f);
    p = mul_add(p, x, -0x1.93d42p-3f);
    p = mul_add(p, x, -0x1.823b24p-5f);
    p = mul_add(p, x, 0x1.2a3f14p-1f);
    return mul_add(p, x, -0x1.f4f31cp-1f);
}

// erfc(x) exp(x^2) (x + 2) / 2 = 1 + u P(u - 1/2), where u = x / (x + 2); P on [-0.5, 0.432]; relative error 2^-52.0.
HELPER double erfc_polynomial(double x) {
    double p = -0x1.e8ba00b7c24fcp-6;
    p = mul_add(p, x, 0x1.7d0e4a65274c2p-7);
    p = mul_add(p, x, 0x1.334d4aeac867bp-4);
    p = mul_add(p, x, 0x1.98882ecb0dd03p-7);
    p = mul_add(p, x, -0x1.28327ca81b5fep-4);
    p = mul_add(p, x, -0x1.a9d102462bf6p-5);
    p = mul_add(p, x, 0x1.535888f844e23p-6);
    p = mul_add(p, x, 0x1.d701f3b8a255cp-5);
    p = mul_add(p, x, 0x1.0555e8cfd1473p-5);
    p = mul_add(p, x, -0x1.a0b31e2c12b4ap-6);
    p = mul_add(p, x, -0x1.b5a2ff52227aap-5);
    p = mul_add(p, x, -0x1.2205c092aef66p-6);
    p = mul_add(p, x, 0x1.67086df4c7c6fp-5);
    p = mul_add(p, x, 0x1.aa6da640365fdp-5);
    p = mul_add(p, x, -0x1.1a453366bfc0ep-6);
    p = mul_add(p, x, -0x1.385b869b5fbe8p-4);
    p = mul_add(p, x, -0x1.fa81b45983371p-7);
    p = mul_add(p, x, 0x1.b4bfd6775978ep-4);
    p = mul_add(p, x, 0x1.9c7d896124c9bp-5);
    p = mul_add(p, x, -0x1.93fdf280f1618p-3);
    p = mul_add(p, x, -0x1.8227b33fe493cp-5);
    p = mul_add(p, x, 0x1.2a3f2c40b0202p-1);
    return mul_add(p, x, -0x1.f4f31c95a7113p-1);
}

// 1 / gamma(1 + x) = 1 + x P(x); P on [-0.5, 0.5]; relative error 2^-25.7.
HELPER float gamma_polynomial(float x) {
    float p = -0x1.15cc82p-10f;
    p = mul_add(p, x, 0x1.d1074ep-8f);
    p = mul_add(p, x, -0x1.3c44e8p-7f);
    p = mul_add(p, x, -0x1.597f68p-5f);
    p = mul_add(p, x, 0x1.5513f2p-3f);
    p = mul_add(p, x, -0x1.581912p-5f);
    p = mul_add(p, x, -0x1.4fcf44p-1f);
    return mul_add(p, x, 0x1.2788dp-1f);
}

// 1 / gamma(1 + x) = 1 + x P(x); P on [-0.5, 0.5]; relative error 2^-55.4.
HELPER double gamma_polynomial(double x) {
    double p = 0x1.2bcb01da57da7p-28;
    p = mul_add(p, x, -0x1.aecc34cd2c115p-23);
    p = mul_add(p, x, 0x1.306ad2cf29624p-20);
    p = mul_add(p, x, -0x1.5038db4a4a1f9p-20);
    p = mul_add(p, x, -0x1.51cfd63962506p-16);
    p = mul_add(p, x, 0x1.0c8ab32ee3a6dp-13);
    p = mul_add(p, x, -0x1.c364f79ac0c85p-13);
    p = mul_add(p, x, -0x1.317113a4eb343p-10);
    p = mul_add(p, x, 0x1.d919c522f1bc1p-8);
    p = mul_add(p, x, -0x1.3b4af282dd443p-7);
    p = mul_add(p, x, -0x1.59af103c2c5cap-5);
    p = mul_add(p, x, 0x1.5512320b43366p-3);
    p = mul_add(p, x, -0x1.5815e8fa272d7p-5);
    p = mul_add(p, x, -0x1.4fcf4026afa26p-1);
    return mul_add(p, x, 0x1.2788cfc6fb619p-1);
}

// gamma(x) = x^(x - 1/2) exp(-x) P(1 / x); P on [0, 0.1]; relative error 2^-32.6.
HELPER float stirling_polynomial(float x) {
    float p = -0x1.bc53p-8f;
    p = mul_add(p, x, 0x1.1d4762p-7f);
    p = mul_add(p, x, 0x1.abcc3ep-3f);
    return mul_add(p, x, 0x1.40d932p+1f);
}

// gamma(x) = x^(x - 1/2) exp(-x) P(1 / x); P on [0, 0.1]; relative error 2^-53.6.
HELPER double stirling_polynomial(double x) {
    double p = 0x1.7e9ee98c631dp-11;
    p = mul_add(p, x, -0x1.ad0d561ace898p-10);
    p = mul_add(p, x, 0x1.8db311f4adb14p-13);
    p = mul_add(p, x, 0x1.017bbbbf1a7c8p-9);
    p = mul_add(p, x, -0x1.2d8e51bb0b6b8p-11);
    p = mul_add(p, x, -0x1.b87932281107bp-8);
    p = mul_add(p, x, 0x1.1d32d71ed1819p-7);
    p = mul_add(p, x, 0x1.abcc42a9d8698p-3);
    return mul_add(p, x, 0x1.40d931ff62706p+1);
}
