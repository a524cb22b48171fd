// Loads, stores and rounds elements of any dtype.
#include "base/dtype.h"
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#define AKO_INLINE __device__ __forceinline__

AKO_INLINE double ako_infinity()
{
    return __longlong_as_double(0x7ffLL << 52);
}

AKO_INLINE bool ako_is_finite(double value)
{
    return fabs(value) < ako_infinity();
}

AKO_INLINE double ako_power_of_two(int exponent)
{
    return __longlong_as_double((long long)(exponent + 1023) << 52);
}

struct ako_format {
    int fraction_bits, least_exponent;
    double lowest, highest;
    bool saturates;
};

AKO_INLINE ako_format ako_format_of(int dtype)
{
    switch (dtype) {
    case DTYPE_FP32:
        return {23, -126, -0x1.fffffep127, 0x1.fffffep127, false};
    case DTYPE_FP16:
        return {10, -14, -65504, 65504, false};
    case DTYPE_BF16:
        return {7, -126, -0x1.fep127, 0x1.fep127, false};
    case DTYPE_FP8:
        return {3, -6, -448, 448, true};
    // Integers are spaced like the subnormals of a float that has nothing else.
    case DTYPE_INT4:
        return {64, 64, -8, 7, true};
    case DTYPE_INT8:
        return {64, 64, -128, 127, true};
    case DTYPE_INT32:
        return {64, 64, -0x1p31, 0x1p31 - 1, true};
    default:
        return {64, 64, -0x1p63, 0x1p63 - 1024, true};
    }
}

// log2 of the spacing of a format's values around `value`.
AKO_INLINE int ako_ulp_exponent(const ako_format &format, double value)
{
    int exponent = (int)(__double_as_longlong(value) >> 52 & 0x7ff) - 1023;
    return (exponent > format.least_exponent ? exponent : format.least_exponent) -
           format.fraction_bits;
}

AKO_INLINE double ako_ulp(const ako_format &format, double value)
{
    return ako_power_of_two(ako_ulp_exponent(format, value));
}

// To the nearest value, ties to even; past the range to infinity, or to the end that saturates.
AKO_INLINE double ako_round_to(const ako_format &format, double value)
{
    int exponent = ako_ulp_exponent(format, value);
    double rounded = rint(value * ako_power_of_two(-exponent)) * ako_power_of_two(exponent);
    if (rounded > format.highest)
        return format.saturates ? format.highest : ako_infinity();
    if (rounded < format.lowest)
        return format.saturates ? format.lowest : -ako_infinity();
    return rounded;
}

AKO_INLINE long long ako_load_integer(int dtype, const void *base, long long at)
{
    switch (dtype) {
    case DTYPE_INT4:
        return ((((const unsigned char *)base)[at >> 1] >> (at & 1) * 4 & 15) ^ 8) - 8;
    case DTYPE_INT8:
        return ((const signed char *)base)[at];
    case DTYPE_INT32:
        return ((const int *)base)[at];
    default:
        return ((const long long *)base)[at];
    }
}

// fp8's seven bits of magnitude, moved to the top of an fp32's fraction, are its value * 2^-120.
AKO_INLINE float ako_from_fp8(unsigned bits)
{
    if ((bits & 0x7f) == 0x7f)
        return __uint_as_float(0x7fffffff);
    return __uint_as_float((bits & 0x80) << 24 | (bits & 0x7f) << 20) * 0x1p120f;
}

AKO_INLINE unsigned char ako_to_fp8(float value)
{
    if (value != value)
        return 0x7f;
    double rounded = ako_round_to(ako_format_of(DTYPE_FP8), value);
    unsigned bits = __float_as_uint((float)(rounded * 0x1p-120));
    return (unsigned char)((bits >> 24 & 0x80) | (bits >> 20 & 0x7f));
}

AKO_INLINE float ako_load_float(int dtype, const void *base, long long at)
{
    switch (dtype) {
    case DTYPE_FP16:
        return __half2float(((const __half *)base)[at]);
    case DTYPE_BF16:
        return __bfloat162float(((const __nv_bfloat16 *)base)[at]);
    case DTYPE_FP8:
        return ako_from_fp8(((const unsigned char *)base)[at]);
    default:
        return ((const float *)base)[at];
    }
}

// Rounds and saturates as the contract's store does. Not for int4, whose elements share a byte.
template <class Value> AKO_INLINE void ako_store(int dtype, void *base, long long at, Value value)
{
    constexpr bool is_integer = Value(1) / 2 == 0;
    if (dtype == DTYPE_FP32)
        ((float *)base)[at] = (float)value;
    else if (dtype == DTYPE_FP16)
        ((__half *)base)[at] = __float2half_rn((float)value);
    else if (dtype == DTYPE_BF16)
        ((__nv_bfloat16 *)base)[at] = __float2bfloat16_rn((float)value);
    else if (dtype == DTYPE_FP8)
        ((unsigned char *)base)[at] = ako_to_fp8((float)value);
    else if (dtype == DTYPE_INT64 && is_integer)
        ((long long *)base)[at] = (long long)value;
    else {
        double rounded = value == value ? ako_round_to(ako_format_of(dtype), (double)value) : 0;
        if (dtype == DTYPE_INT8)
            ((signed char *)base)[at] = (signed char)rounded;
        else if (dtype == DTYPE_INT32)
            ((int *)base)[at] = (int)rounded;
        else
            ((long long *)base)[at] = (long long)rounded;
    }
}
