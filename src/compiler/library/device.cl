// What the library imports from the compiler: the device's instructions, and facts that fold to constants.

#define FLOAT_INSTRUCTIONS(T)  \
    T __ir_fabs_##T(T);        \
    T __ir_floor_##T(T);       \
    T __ir_ceil_##T(T);        \
    T __ir_trunc_##T(T);       \
    T __ir_rint_##T(T);        \
    T __ir_sqrt_##T(T);        \
    T __ir_rsqrt_##T(T);       \
    T __ir_fmin_##T(T, T);     \
    T __ir_fmax_##T(T, T);     \
    T __ir_nmin_##T(T, T);     \
    T __ir_nmax_##T(T, T);     \
    T __ir_ldexp_##T(T, int);  \
    T __ir_significand_##T(T); \
    int __ir_exponent_##T(T);  \
    T __ir_fma_##T(T, T, T);   \
    T __ir_mad_##T(T, T, T);   \
    HELPER T mul_add(T a, T b, T c) { return __ir_mad_##T(a, b, c); }

FLOAT_INSTRUCTIONS(f16)
FLOAT_INSTRUCTIONS(f32)
FLOAT_INSTRUCTIONS(f64)

float __ir_exp2_f32(float);
float __ir_log2_f32(float);
float __ir_log_f32(float);
float __ir_sin_f32(float);
float __ir_cos_f32(float);
double __ir_rough_recip_f64(double);
double __ir_rough_rsqrt_f64(double);

#define INTEGER_INSTRUCTIONS(N)      \
    s##N __ir_smin_i##N(s##N, s##N); \
    s##N __ir_smax_i##N(s##N, s##N); \
    u##N __ir_umin_i##N(u##N, u##N); \
    u##N __ir_umax_i##N(u##N, u##N);

INTEGER_INSTRUCTIONS(8)
INTEGER_INSTRUCTIONS(16)
INTEGER_INSTRUCTIONS(32)
INTEGER_INSTRUCTIONS(64)

int __ir_popcount_i32(uint);
uint __ir_reverse_i32(uint);
int __ir_find_msb_i32(uint);
int __ir_find_lsb_i32(uint);
uint __ir_umulhi_i32(uint, uint);
int __ir_smulhi_i32(int, int);

bool __ir_subgroup_elect(void);
uint __ir_subgroup_count(void);
uint __ir_subgroup_rank(void);
bool __ir_subgroup_all_equal_i64(ulong);
int __ir_subgroup_first_i32(int);
ulong __ir_shuffle_lane_u64(ulong, uint);

// The address of `bytes` of local memory, which must be a literal. A kernel has one such object for each size.
local void *__ir_mailbox(uint bytes);
// Ends a use of that memory: a barrier, if the kernel may use it again.
void __ir_release_mailbox(void);

// The way in which a claim on a pipe is to be made. pipes.cl has the numbers.
int __ir_pipe_claim(global void *ring, int writes, uint packets, int claimant);

int __target_fp16(void);
int __target_fp64(void);
int __target_subgroups(void);
int __target_overflows_far_coordinates(void);
int __target_mirrors_whole_texels(void);
int __target_subgroups_reconverge(void);
int __target_lanes_reconverge(void);
int __target_fused_fma32(void);
int __target_fused_fma64(void);
int __target_denormals32(void);
int __target_denormals64(void);
int __target_exact_divide_sqrt(void);
int __target_exact_divide_sqrt64(void);
int __target_close_sqrt(void);
int __target_close_exp2(void);
int __target_close_log2(void);
int __target_tight_sqrt(void);
int __target_tight_exp2(void);
int __target_tight_log2(void);
int __target_ldexp32(void);
int __target_ldexp64(void);
int __target_half_conversions(void);
int __target_min_max_numbers(void);
int __option_denorms_are_zero(void);

#define FUSED_FMA JOIN(__target_fused_fma, WIDTH)()
#define EXACT_DIVIDE_SQRT BY_WIDTH(__target_exact_divide_sqrt(), (__target_exact_divide_sqrt64() | !__target_fp64()))
#define TIGHT(function) BY_WIDTH(__target_tight_##function(), 0)
#define CLOSE(function) BY_WIDTH(__target_close_##function(), 0)
#define HAS_LDEXP JOIN(__target_ldexp, WIDTH)()
#define MIN_MAX_NUMBERS (__target_min_max_numbers() & BY_WIDTH(1, __target_fp64() & __target_denormals64()))

// Denormals matter although the device flushes them, so they must be kept from its arithmetic and comparisons.
#define SOFT_DENORMALS BY_WIDTH(0, (!__target_denormals64() & !__option_denorms_are_zero()))

// Denormal arguments and results matter. Where they do not, the device flushes them.
#define KEEP_DENORMALS (JOIN(__target_denormals, WIDTH)() | SOFT_DENORMALS)
