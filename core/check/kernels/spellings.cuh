// The words of a reference that are macros. Follows all else, which uses CUDA's own meanings.

// The outermost reduction of a statement is shared by the step's team; those inside it are not.
#define AKO_TERM(widen, i, ...)                                                                    \
    [&](long long i) {                                                                             \
        [[maybe_unused]] ako_alone ako_team;                                                       \
        return widen(__VA_ARGS__);                                                                 \
    }
#define AKO_MAX_OVER(i, n, e) ako_max_over(ako_team, n, AKO_TERM(ako_widen, i, e))
#define AKO_MIN_OVER(i, n, e) (-AKO_MAX_OVER(i, n, -(e)))
#define AKO_FOURTH(a, b, c, chosen, ...) chosen
#define sum(i, n, e) ako_sum_over(ako_team, n, AKO_TERM(ako_widen_term, i, e))
#define max(...) AKO_FOURTH(__VA_ARGS__, AKO_MAX_OVER, ako_max, ako_max, )(__VA_ARGS__)
#define min(...) AKO_FOURTH(__VA_ARGS__, AKO_MIN_OVER, ako_min, ako_min, )(__VA_ARGS__)

// CUDA's fp32 spellings mean the same.
#define expf exp
#define exp2f exp2
#define expm1f expm1
#define logf log
#define log2f log2
#define log1pf log1p
#define sqrtf sqrt
#define rsqrtf rsqrt
#define tanhf tanh
#define erff erf
#undef isnan
#define isnan(x) (ako_value_of(x) != ako_value_of(x))
#undef isinf
#define isinf(x) (::fabs(ako_value_of(x)) == ako_infinity())
#undef isfinite
#define isfinite(x) ako_is_finite(ako_value_of(x))
#define erfcf erfc
#define fmaf fma
#define tanf tan
#define copysignf copysign
#define sinf sin
#define cosf cos
#define powf pow
#define fabsf fabs
#define fmaxf fmax
#define fminf fmin
#define rintf rint
#define roundf round
#define floorf floor
#define ceilf ceil
#define truncf trunc
#undef INFINITY
#define INFINITY ((float)ako_infinity())
#undef M_PI
#define M_PI 3.14159265358979323846
