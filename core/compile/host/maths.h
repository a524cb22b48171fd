/* CUDA's scalar functions that the C library lacks. */
#pragma once

#define CUDART_INF_F INFINITY
#define CUDART_NAN_F NAN
#define CUDART_INF double(INFINITY)
#define CUDART_NAN double(NAN)
#define CUDART_MAX_NORMAL_F FLT_MAX
#define CUDART_PI_F float(M_PI)
#define CUDART_PI M_PI
#define CUDART_L2E_F float(M_LOG2E)
#define CUDART_LN2_F float(M_LN2)
#define CUDART_SQRT_HALF_F float(M_SQRT1_2)
#define CUDART_SQRT_TWO_F float(M_SQRT2)
#define CUDART_SQRT_2OPI_F float(M_2_SQRTPI * M_SQRT1_2)

#define AKO_MIN_MAX(R, A, B)                                                                       \
    inline R min(A a, B b) { return (R)b < (R)a || a != a ? (R)b : (R)a; }                         \
    inline R max(A a, B b) { return (R)b > (R)a || a != a ? (R)b : (R)a; }
#define AKO_MIN_MAX_MIXED(Wide, Other)                                                             \
    AKO_MIN_MAX(Other, Other, Other)                                                               \
    AKO_MIN_MAX(Wide, Wide, Wide) AKO_MIN_MAX(Wide, Wide, Other) AKO_MIN_MAX(Wide, Other, Wide)
AKO_MIN_MAX_MIXED(unsigned, int)
AKO_MIN_MAX_MIXED(unsigned long, long)
AKO_MIN_MAX_MIXED(unsigned long long, long long)
AKO_MIN_MAX_MIXED(double, float)
inline unsigned umin(unsigned a, unsigned b) { return min(a, b); }
inline unsigned umax(unsigned a, unsigned b) { return max(a, b); }
inline long long llmin(long long a, long long b) { return min(a, b); }
inline long long llmax(long long a, long long b) { return max(a, b); }

/* Inline, because a call costs many times the comparison. */
#define AKO_INLINE_LIBM extern "C" inline __attribute__((gnu_inline, always_inline))
AKO_INLINE_LIBM float fminf(float a, float b) noexcept { return min(a, b); }
AKO_INLINE_LIBM float fmaxf(float a, float b) noexcept { return max(a, b); }
AKO_INLINE_LIBM double fmin(double a, double b) noexcept { return min(a, b); }
AKO_INLINE_LIBM double fmax(double a, double b) noexcept { return max(a, b); }

/* Newer C libraries declare these too. */
extern "C" {
inline double rsqrt(double x) noexcept { return 1 / sqrt(x); }
inline float rsqrtf(float x) noexcept { return rsqrt(x); }
inline double sinpi(double x) noexcept { return sin(M_PI * remainder(x, 2)); }
inline double cospi(double x) noexcept { return cos(M_PI * remainder(x, 2)); }
inline float sinpif(float x) noexcept { return sinpi(x); }
inline float cospif(float x) noexcept { return cospi(x); }
}
inline float rsqrt(float x) { return rsqrtf(x); }
inline void sincos(float x, float *s, float *c) { sincosf(x, s, c); }
inline void sincospi(double x, double *s, double *c) { *s = sinpi(x), *c = cospi(x); }
inline void sincospif(float x, float *s, float *c) { *s = sinpif(x), *c = cospif(x); }
inline double normcdf(double x) { return erfc(-x * M_SQRT1_2) / 2; }
inline float normcdff(float x) { return normcdf(x); }
inline float rcbrtf(float x) { return 1 / cbrt(double(x)); }
inline float fdividef(float a, float b) { return a / b; }

namespace ako_host
{
/* Keeps an operation out of a fused multiply-add. */
template <class V> inline V unfused(V value)
{
    asm("" : "+x"(value));
    return value;
}

/* A GPU's conversions saturate, and turn NaN into 0. */
template <class I> inline I saturate(double x)
{
    using limits = std::numeric_limits<I>;
    return x != x               ? 0
           : x <= limits::min() ? limits::min()
           : x >= limits::max() ? limits::max()
                                : I(x);
}

/* The fast functions lose accuracy where a GPU's do: in fp32 arithmetic on the argument. */
inline float fast_exp(float x) { return exp2f(x * float(M_LOG2E)); }
inline float fast_exp10(float x) { return exp2f(x * float(M_LN10 / M_LN2)); }
inline float fast_pow(float x, float y) { return exp2f(y * log2f(x)); }
inline float reduced_angle(float x)
{
    /* As on a GPU, the product is rounded towards zero. */
    double exact = (double)x * float(1 / (2 * M_PI));
    float turns = fabs(float(exact)) > fabs(exact) ? nextafterf(float(exact), 0) : float(exact);
    return (turns - rintf(turns)) * float(2 * M_PI);
}
inline float fast_sin(float x) { return sinf(reduced_angle(x)); }
inline float fast_cos(float x) { return cosf(reduced_angle(x)); }
inline void fast_sincos(float x, float *s, float *c) { *s = fast_sin(x), *c = fast_cos(x); }
inline float fast_tanh(float x)
{
    return bits_as<float>((bits_as<unsigned>(tanhf(x)) + 64) & ~127U);
}
} // namespace ako_host

/* Macros, because the C library has taken the names. */
#define __expf ako_host::fast_exp
#define __exp10f ako_host::fast_exp10
#define __powf ako_host::fast_pow
#define __sinf ako_host::fast_sin
#define __cosf ako_host::fast_cos
#define __sincosf ako_host::fast_sincos
#define __tanhf ako_host::fast_tanh
#define __tanf ::tanf
#define __logf ::logf
#define __log2f ::log2f
#define __log10f ::log10f
inline float __fdividef(float a, float b) { return fabsf(b) > 0x1p126f ? a * (0 / b) : a / b; }
inline float __saturatef(float x) { return min(max(x, 0.0f), 1.0f); }
inline float __frsqrt_rn(float x) { return rsqrtf(x); }
inline float __fmaf_rn(float a, float b, float c) { return fmaf(a, b, c); }
inline double __fma_rn(double a, double b, double c) { return fma(a, b, c); }

#define AKO_ROUNDED_ARITHMETIC(prefix, V)                                                          \
    inline V prefix##add_rn(V a, V b) { return ako_host::unfused(a) + ako_host::unfused(b); }      \
    inline V prefix##sub_rn(V a, V b) { return ako_host::unfused(a) - ako_host::unfused(b); }      \
    inline V prefix##mul_rn(V a, V b) { return ako_host::unfused(a * b); }                         \
    inline V prefix##div_rn(V a, V b) { return a / b; }                                            \
    inline V prefix##rcp_rn(V a) { return 1 / a; }                                                 \
    inline V prefix##sqrt_rn(V a) { return sqrt(a); }
AKO_ROUNDED_ARITHMETIC(__f, float)
AKO_ROUNDED_ARITHMETIC(__d, double)

#define AKO_TO_INTEGER(name, V, I)                                                                 \
    inline I name##_rn(V x) { return ako_host::saturate<I>(rint(double(x))); }                     \
    inline I name##_rz(V x) { return ako_host::saturate<I>(double(x)); }                           \
    inline I name##_rd(V x) { return ako_host::saturate<I>(floor(double(x))); }                    \
    inline I name##_ru(V x) { return ako_host::saturate<I>(ceil(double(x))); }
#define AKO_INTEGER_CONVERSION(name, V, integer_name, I)                                           \
    AKO_TO_INTEGER(__##name##2##integer_name, V, I)                                                \
    inline V __##integer_name##2##name##_rn(I x) { return V(x); }
#define AKO_INTEGER_CONVERSIONS(name, V)                                                           \
    AKO_INTEGER_CONVERSION(name, V, int, int)                                                      \
    AKO_INTEGER_CONVERSION(name, V, uint, unsigned)                                                \
    AKO_INTEGER_CONVERSION(name, V, ll, long long)                                                 \
    AKO_INTEGER_CONVERSION(name, V, ull, unsigned long long)
AKO_INTEGER_CONVERSIONS(float, float)
AKO_INTEGER_CONVERSIONS(double, double)

inline float __double2float_rn(double x) { return x; }
inline float __double2float_rd(double x) { return float(x) > x ? nextafterf(x, -INFINITY) : x; }
inline float __double2float_ru(double x) { return -__double2float_rd(-x); }
inline float __double2float_rz(double x) { return copysignf(__double2float_rd(fabs(x)), x); }

#define AKO_BIT_CASTS(a, A, b, B)                                                                  \
    inline B __##a##_as_##b(A x) { return ako_host::bits_as<B>(x); }                               \
    inline A __##b##_as_##a(B x) { return ako_host::bits_as<A>(x); }
AKO_BIT_CASTS(float, float, int, int)
AKO_BIT_CASTS(float, float, uint, unsigned)
AKO_BIT_CASTS(double, double, longlong, long long)
inline int __double2hiint(double x) { return __double_as_longlong(x) >> 32; }
inline int __double2loint(double x) { return __double_as_longlong(x); }
inline double __hiloint2double(int high, int low)
{
    return ako_host::bits_as<double>(int2{low, high});
}

inline int __popc(unsigned x) { return __builtin_popcount(x); }
inline int __popcll(unsigned long long x) { return __builtin_popcountll(x); }
inline int __ffs(int x) { return __builtin_ffs(x); }
inline int __ffsll(long long x) { return __builtin_ffsll(x); }
inline int __clz(int x) { return x ? __builtin_clz(x) : 32; }
inline int __clzll(long long x) { return x ? __builtin_clzll(x) : 64; }
inline int __mul24(int a, int b) { return (a << 8 >> 8) * (b << 8 >> 8); }
inline unsigned __umul24(unsigned a, unsigned b) { return (a & 0xffffff) * (b & 0xffffff); }
inline int __mulhi(int a, int b) { return int64_t(a) * b >> 32; }
inline unsigned __umulhi(unsigned a, unsigned b) { return uint64_t(a) * b >> 32; }
inline long long __mul64hi(long long a, long long b) { return __int128(a) * b >> 64; }
inline unsigned long long __umul64hi(unsigned long long a, unsigned long long b)
{
    return __uint128_t(a) * b >> 64;
}
inline unsigned __funnelshift_l(unsigned low, unsigned high, unsigned by)
{
    return (uint64_t(high) << 32 | low) << (by & 31) >> 32;
}
inline unsigned __funnelshift_r(unsigned low, unsigned high, unsigned by)
{
    return (uint64_t(high) << 32 | low) >> (by & 31);
}

inline unsigned __brev(unsigned x)
{
    unsigned reversed = 0;
    for (int bit = 0; bit < 32; bit++)
        reversed |= (x >> bit & 1) << (31 - bit);
    return reversed;
}

inline unsigned __byte_perm(unsigned low, unsigned high, unsigned selector)
{
    unsigned picked = 0;
    for (int byte = 0; byte < 4; byte++)
        picked |= ((uint64_t(high) << 32 | low) >> (selector >> 4 * byte & 7) * 8 & 255)
                  << 8 * byte;
    return picked;
}

#define AKO_DOT(I, Bytes)                                                                          \
    inline I __dp4a(Bytes a, Bytes b, I c)                                                         \
    {                                                                                              \
        return c + a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w;                                  \
    }                                                                                              \
    inline I __dp4a(I a, I b, I c)                                                                 \
    {                                                                                              \
        return __dp4a(ako_host::bits_as<Bytes>(a), ako_host::bits_as<Bytes>(b), c);                \
    }
AKO_DOT(int, char4)
AKO_DOT(unsigned, uchar4)
