// A kernel of MANY steps of one SHAPE. Each step has a number of its own, from 10, 100 or 1000 on.
#define TEN(F, n) F(n##0) F(n##1) F(n##2) F(n##3) F(n##4) F(n##5) F(n##6) F(n##7) F(n##8) F(n##9)
#define HUNDRED(F, n) TEN(F, n##0) TEN(F, n##1) TEN(F, n##2) TEN(F, n##3) TEN(F, n##4) \
                      TEN(F, n##5) TEN(F, n##6) TEN(F, n##7) TEN(F, n##8) TEN(F, n##9)
#define THOUSAND(F, n) HUNDRED(F, n##0) HUNDRED(F, n##1) HUNDRED(F, n##2) HUNDRED(F, n##3) HUNDRED(F, n##4) \
                       HUNDRED(F, n##5) HUNDRED(F, n##6) HUNDRED(F, n##7) HUNDRED(F, n##8) HUNDRED(F, n##9)

#define ARITHMETIC(i) x = (x ^ x >> 7) * (2 * i + 1) + three;
#define ACCESSES(i) x = in[(x + i) % 256] + x;
#define BRANCHES(i) if (x % 4 == i % 4) x += in[x % 256]; else x ^= i;
#define LOOPS(i) for (uint k = 0; k < three; k++) x = x * (2 * i + 1) + in[k];
#define CALLS(i) x = stir(x + i, three);
#define BUILTINS(i) x = x * 5 + (tan((float)((x + i) % 3)) > 1);
#define DOUBLES(i) x = (uint)(((double)x * 0.25 + i) / three);

uint stir(uint x, uint three) {
    TEN(ARITHMETIC, 1) TEN(ARITHMETIC, 2)
    return x;
}

kernel void grow(global const uint *in, global uint *out, uint three) {
    uint x = in[get_global_id(0)];
    MANY(SHAPE, 1)
    out[get_global_id(0)] = x + SALT;
}
