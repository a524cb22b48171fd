/* Floating-point types of 16 and 8 bits, and their pairs. */
#pragma once

namespace ako_host
{
enum rounding { NEAREST, TO_ZERO, DOWN, UP };

/* A sign, E exponent bits and M mantissa bits. e4m3 has no infinity, and one NaN. */
template <int E, int M> struct format {
    static constexpr int BIAS = (1 << (E - 1)) - 1;
    static constexpr unsigned SIGN = 1U << (E + M), NOT_A_NUMBER = SIGN - 1;
    static constexpr unsigned LARGEST = E == 4 ? SIGN - 2 : SIGN - (1U << M) - 1;

    static float decode(unsigned bits)
    {
        if (E == 8)
            return bits_as<float>(bits << 16);
        unsigned magnitude = bits & (SIGN - 1);
        float value = magnitude > LARGEST ? (E != 4 && magnitude == LARGEST + 1 ? INFINITY : NAN)
                      : magnitude >> M
                          ? bits_as<float>((magnitude << (23 - M)) + ((127 - BIAS) << 23))
                          : magnitude * bits_as<float>((128 - BIAS - M) << 23);
        return bits_as<float>(bits_as<unsigned>(value) | (bits & SIGN) << (31 - E - M));
    }

    static unsigned encode(double value, rounding mode, bool saturates);
};

template <int E, int M> unsigned format<E, M>::encode(double value, rounding mode, bool saturates)
{
    if (value != value)
        return NOT_A_NUMBER;
    uint64_t bits = bits_as<uint64_t>(value);
    bool negative = bits >> 63, away = mode == (negative ? DOWN : UP);
    int exponent = int(bits >> 52 & 2047) - 1023 + BIAS;
    uint64_t mantissa = bits << 12 >> 12 | uint64_t(value != 0) << 52;
    int dropped = min(52 - M + max(1 - exponent, 0), 62);
    uint64_t unit = uint64_t(1) << dropped;
    mantissa += mode == NEAREST ? unit / 2 - 1 + (mantissa >> dropped & 1) : away ? unit - 1 : 0;
    uint64_t magnitude = (uint64_t(max(exponent - 1, 0)) << M) + (mantissa >> dropped);
    if (magnitude > LARGEST)
        magnitude = LARGEST + (!saturates && (mode == NEAREST || away || isinf(value)));
    return magnitude | (negative ? SIGN : 0);
}

template <class V> using if_number = std::enable_if_t<std::is_arithmetic_v<V> || std::is_enum_v<V>>;
} // namespace ako_host

#define AKO_OPERATOR(V, op, ...)                                                                   \
    inline V operator op(const V &a, const V &b) { return __VA_ARGS__; }                           \
    inline V &operator op##=(V &a, const V &b) { return a = a op b; }
/* fp32 has over twice the bits, so rounding twice changes nothing. */
#define AKO_ARITHMETIC(H, H2, op, name)                                                            \
    AKO_OPERATOR(H, op, float(a) op float(b))                                                      \
    AKO_OPERATOR(H2, op, {a.x op b.x, a.y op b.y})                                                 \
    inline H name(H a, H b) { return a op b; }                                                     \
    inline H name##_rn(H a, H b) { return a op b; }                                                \
    inline H name##_sat(H a, H b) { return __saturatef(a op b); }                                  \
    inline H2 name##2(H2 a, H2 b) { return a op b; }                                               \
    inline H2 name##2_rn(H2 a, H2 b) { return a op b; }
#define AKO_COMPARISON(H, H2, op, name)                                                            \
    inline bool __h##name(H a, H b) { return float(a) op float(b) && a == a && b == b; }           \
    inline H2 __h##name##2(H2 a, H2 b) { return {__h##name(a.x, b.x), __h##name(a.y, b.y)}; }      \
    inline bool __hb##name##2(H2 a, H2 b) { return __h##name(a.x, b.x) && __h##name(a.y, b.y); }
#define AKO_UNARY(H, H2, name, pair_name, ...)                                                     \
    inline H name(H h)                                                                             \
    {                                                                                              \
        float a = h;                                                                               \
        return __VA_ARGS__;                                                                        \
    }                                                                                              \
    inline H2 pair_name(H2 a) { return {name(a.x), name(a.y)}; }
#define AKO_FUNCTION(H, H2, name) AKO_UNARY(H, H2, h##name, h2##name, name##f(a))
#define AKO_BINARY(H, H2, name, pair_name, ...)                                                    \
    inline H name(H g, H h)                                                                        \
    {                                                                                              \
        float a = g, b = h;                                                                        \
        return __VA_ARGS__;                                                                        \
    }                                                                                              \
    inline H2 pair_name(H2 a, H2 b) { return {name(a.x, b.x), name(a.y, b.y)}; }
#define AKO_FROM_FLOAT(H, name, mode)                                                              \
    inline H name(float a)                                                                         \
    {                                                                                              \
        return H##_raw{uint16_t(H::format::encode(a, ako_host::mode, false))};                     \
    }

#define AKO_16_BIT_TYPES(H, H2, E, M)                                                              \
    struct H##_raw {                                                                               \
        unsigned short x;                                                                          \
    };                                                                                             \
    struct alignas(4) H2##_raw {                                                                   \
        unsigned short x, y;                                                                       \
    };                                                                                             \
    struct H {                                                                                     \
        using format = ako_host::format<E, M>;                                                     \
        unsigned short __x;                                                                        \
        H() = default;                                                                             \
        constexpr H(H##_raw raw) : __x(raw.x) {}                                                   \
        template <class V, class = ako_host::if_number<V>>                                         \
        H(V value) : __x(format::encode(value, ako_host::NEAREST, false))                          \
        {                                                                                          \
        }                                                                                          \
        template <class V, class = typename V::format>                                             \
        explicit H(V value, int = 0) : H(float(value))                                             \
        {                                                                                          \
        }                                                                                          \
        operator float() const { return format::decode(__x); }                                     \
        operator float() const volatile { return format::decode(__x); }                            \
        operator H##_raw() const { return {__x}; }                                                 \
    };                                                                                             \
    struct alignas(4) H2 {                                                                         \
        H x, y;                                                                                    \
        H2() = default;                                                                            \
        constexpr H2(const H &x, const H &y) : x(x), y(y) {}                                       \
        H2(H2##_raw raw) : x(H##_raw{raw.x}), y(H##_raw{raw.y}) {}                                 \
        operator H2##_raw() const { return {x.__x, y.__x}; }                                       \
    };

#define AKO_16_BIT_MATHS(H, H2)                                                                    \
    AKO_ARITHMETIC(H, H2, +, __hadd)                                                               \
    AKO_ARITHMETIC(H, H2, -, __hsub)                                                               \
    AKO_ARITHMETIC(H, H2, *, __hmul)                                                               \
    AKO_ARITHMETIC(H, H2, /, __hdiv)                                                               \
    AKO_COMPARISON(H, H2, ==, eq)                                                                  \
    AKO_COMPARISON(H, H2, !=, ne)                                                                  \
    AKO_COMPARISON(H, H2, <, lt)                                                                   \
    AKO_COMPARISON(H, H2, <=, le)                                                                  \
    AKO_COMPARISON(H, H2, >, gt)                                                                   \
    AKO_COMPARISON(H, H2, >=, ge)                                                                  \
    AKO_UNARY(H, H2, __hneg, __hneg2, -a)                                                          \
    AKO_UNARY(H, H2, __habs, __habs2, fabsf(a))                                                    \
    AKO_UNARY(H, H2, hrcp, h2rcp, 1 / a)                                                           \
    AKO_FUNCTION(H, H2, sqrt)                                                                      \
    AKO_FUNCTION(H, H2, rsqrt)                                                                     \
    AKO_FUNCTION(H, H2, exp)                                                                       \
    AKO_FUNCTION(H, H2, exp2)                                                                      \
    AKO_FUNCTION(H, H2, exp10)                                                                     \
    AKO_FUNCTION(H, H2, log)                                                                       \
    AKO_FUNCTION(H, H2, log2)                                                                      \
    AKO_FUNCTION(H, H2, log10)                                                                     \
    AKO_FUNCTION(H, H2, sin)                                                                       \
    AKO_FUNCTION(H, H2, cos)                                                                       \
    AKO_FUNCTION(H, H2, tanh)                                                                      \
    AKO_FUNCTION(H, H2, rint)                                                                      \
    AKO_FUNCTION(H, H2, floor)                                                                     \
    AKO_FUNCTION(H, H2, ceil)                                                                      \
    AKO_FUNCTION(H, H2, trunc)                                                                     \
    AKO_BINARY(H, H2, __hmax, __hmax2, max(a, b))                                                  \
    AKO_BINARY(H, H2, __hmin, __hmin2, min(a, b))                                                  \
    AKO_BINARY(H, H2, __hmax_nan, __hmax2_nan, a != a || a > b ? a : b)                            \
    AKO_BINARY(H, H2, __hmin_nan, __hmin2_nan, a != a || a < b ? a : b)                            \
    inline H operator-(const H &a) { return __hneg(a); }                                           \
    inline H2 operator-(const H2 &a) { return __hneg2(a); }                                        \
    inline H2 __h2div(H2 a, H2 b) { return a / b; }                                                \
    inline H __hfma(H a, H b, H c) { return fma(double(a), double(b), double(c)); }                \
    inline H2 __hfma2(H2 a, H2 b, H2 c) { return {__hfma(a.x, b.x, c.x), __hfma(a.y, b.y, c.y)}; } \
    inline bool __hisnan(H a) { return isnan(float(a)); }                                          \
    inline int __hisinf(H a) { return __builtin_isinf_sign(float(a)); }

#define AKO_16_BIT_CONVERSIONS(H, H2, name)                                                        \
    AKO_FROM_FLOAT(H, __float2##name, NEAREST)                                                     \
    AKO_FROM_FLOAT(H, __float2##name##_rn, NEAREST)                                                \
    AKO_FROM_FLOAT(H, __float2##name##_rz, TO_ZERO)                                                \
    AKO_FROM_FLOAT(H, __float2##name##_rd, DOWN)                                                   \
    AKO_FROM_FLOAT(H, __float2##name##_ru, UP)                                                     \
    AKO_INTEGER_CONVERSIONS(name, H)                                                               \
    AKO_INTEGER_CONVERSION(name, H, short, short)                                                  \
    AKO_INTEGER_CONVERSION(name, H, ushort, unsigned short)                                        \
    AKO_BIT_CASTS(name, H, short, short)                                                           \
    AKO_BIT_CASTS(name, H, ushort, unsigned short)                                                 \
    inline H __double2##name(double a) { return a; }                                               \
    inline float __##name##2float(H a) { return a; }                                               \
    inline float2 __##name##22float2(H2 a) { return {a.x, a.y}; }                                  \
    inline H2 __float2##name##2_rn(float a) { return {a, a}; }                                     \
    inline H2 __floats2##name##2_rn(float a, float b) { return {a, b}; }                           \
    inline H2 __float22##name##2_rn(float2 a) { return {a.x, a.y}; }                               \
    inline H2 __##name##2##name##2(H a) { return {a, a}; }                                         \
    inline H2 __halves2##name##2(H a, H b) { return {a, b}; }                                      \
    inline H2 make_##name##2(H a, H b) { return {a, b}; }                                          \
    inline H __low2##name(H2 a) { return a.x; }                                                    \
    inline H __high2##name(H2 a) { return a.y; }                                                   \
    inline H2 __low2##name##2(H2 a) { return {a.x, a.x}; }                                         \
    inline H2 __high2##name##2(H2 a) { return {a.y, a.y}; }                                        \
    inline H2 __lows2##name##2(H2 a, H2 b) { return {a.x, b.x}; }                                  \
    inline H2 __highs2##name##2(H2 a, H2 b) { return {a.y, b.y}; }                                 \
    inline H2 __lowhigh2highlow(H2 a) { return {a.y, a.x}; }                                       \
    inline float __low2float(H2 a) { return a.x; }                                                 \
    inline float __high2float(H2 a) { return a.y; }

AKO_16_BIT_TYPES(__half, __half2, 5, 10)
AKO_16_BIT_MATHS(__half, __half2)
AKO_16_BIT_CONVERSIONS(__half, __half2, half)
AKO_16_BIT_TYPES(__nv_bfloat16, __nv_bfloat162, 8, 7)
AKO_16_BIT_MATHS(__nv_bfloat16, __nv_bfloat162)
AKO_16_BIT_CONVERSIONS(__nv_bfloat16, __nv_bfloat162, bfloat16)
using half = __half;
using half2 = __half2;
using nv_bfloat16 = __nv_bfloat16;
using nv_bfloat162 = __nv_bfloat162;

enum __nv_saturation_t { __NV_NOSAT, __NV_SATFINITE };
enum __nv_fp8_interpretation_t { __NV_E4M3, __NV_E5M2 };
using __nv_fp8_storage_t = unsigned char;
using __nv_fp8x2_storage_t = unsigned short;
using __nv_fp8x4_storage_t = unsigned;

inline unsigned char __nv_cvt_double_to_fp8(double a, __nv_saturation_t saturation,
                                            __nv_fp8_interpretation_t kind)
{
    return kind == __NV_E4M3 ? ako_host::format<4, 3>::encode(a, ako_host::NEAREST, saturation)
                             : ako_host::format<5, 2>::encode(a, ako_host::NEAREST, saturation);
}
#define __nv_cvt_float_to_fp8 __nv_cvt_double_to_fp8

inline unsigned short __nv_cvt_float2_to_fp8x2(float2 a, __nv_saturation_t saturation,
                                               __nv_fp8_interpretation_t kind)
{
    return __nv_cvt_float_to_fp8(a.x, saturation, kind) |
           __nv_cvt_float_to_fp8(a.y, saturation, kind) << 8;
}

inline __half_raw __nv_cvt_fp8_to_halfraw(unsigned char a, __nv_fp8_interpretation_t kind)
{
    return {kind == __NV_E4M3 ? __half(ako_host::format<4, 3>::decode(a)).__x : uint16_t(a << 8)};
}

inline __half2_raw __nv_cvt_fp8x2_to_halfraw2(unsigned short a, __nv_fp8_interpretation_t kind)
{
    return {__nv_cvt_fp8_to_halfraw(a, kind).x, __nv_cvt_fp8_to_halfraw(a >> 8, kind).x};
}

#define AKO_8_BIT_TYPES(F, F2, F4, E, M)                                                           \
    struct F {                                                                                     \
        using format = ako_host::format<E, M>;                                                     \
        unsigned char __x;                                                                         \
        F() = default;                                                                             \
        explicit F(double a) : __x(format::encode(a, ako_host::NEAREST, true)) {}                  \
        template <class V, class = ako_host::if_number<V>> explicit operator V() const             \
        {                                                                                          \
            return format::decode(__x);                                                            \
        }                                                                                          \
    };                                                                                             \
    struct F2 {                                                                                    \
        unsigned short __x;                                                                        \
        F2() = default;                                                                            \
        explicit F2(float2 a) : __x(F(a.x).__x | F(a.y).__x << 8) {}                               \
        explicit F2(__half2 a) : F2(float2{a.x, a.y}) {}                                           \
        explicit F2(__nv_bfloat162 a) : F2(float2{a.x, a.y}) {}                                    \
        explicit operator float2() const                                                           \
        {                                                                                          \
            return {F::format::decode(__x & 255), F::format::decode(__x >> 8)};                    \
        }                                                                                          \
        explicit operator __half2() const { return __float22half2_rn(float2(*this)); }             \
    };                                                                                             \
    struct F4 {                                                                                    \
        unsigned __x;                                                                              \
        F4() = default;                                                                            \
        explicit F4(float4 a) : __x(F2(float2{a.x, a.y}).__x | F2(float2{a.z, a.w}).__x << 16) {}  \
        explicit operator float4() const                                                           \
        {                                                                                          \
            float2 low(ako_host::bits_as<F2>(__x)), high(ako_host::bits_as<F2>(__x >> 16));        \
            return {low.x, low.y, high.x, high.y};                                                 \
        }                                                                                          \
    };
AKO_8_BIT_TYPES(__nv_fp8_e4m3, __nv_fp8x2_e4m3, __nv_fp8x4_e4m3, 4, 3)
AKO_8_BIT_TYPES(__nv_fp8_e5m2, __nv_fp8x2_e5m2, __nv_fp8x4_e5m2, 5, 2)
