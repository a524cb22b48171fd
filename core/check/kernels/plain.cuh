// The reference's arithmetic in fp32, for the candidate named `reference`. Follows team.cuh.
namespace ako_maths
{

using ako_real = float;

#define AKO_FUNCTION(name)                                                                         \
    AKO_INLINE float name(float x)                                                                 \
    {                                                                                              \
        return ::name##f(x);                                                                       \
    }
AKO_FUNCTION(exp)
AKO_FUNCTION(exp2)
AKO_FUNCTION(expm1)
AKO_FUNCTION(log)
AKO_FUNCTION(log2)
AKO_FUNCTION(log1p)
AKO_FUNCTION(sqrt)
AKO_FUNCTION(rsqrt)
AKO_FUNCTION(tanh)
AKO_FUNCTION(erf)
AKO_FUNCTION(erfc)
AKO_FUNCTION(sin)
AKO_FUNCTION(cos)
AKO_FUNCTION(fabs)
AKO_FUNCTION(rint)
AKO_FUNCTION(round)
AKO_FUNCTION(floor)
AKO_FUNCTION(ceil)
AKO_FUNCTION(trunc)

AKO_INLINE double ako_value_of(float x)
{
    return x;
}

AKO_INLINE float ako_loaded(float value)
{
    return value;
}

AKO_INLINE float pow(float x, float y)
{
    return ::powf(x, y);
}

AKO_INLINE float fmax(float a, float b)
{
    return ::fmaxf(a, b);
}

AKO_INLINE float fast_tanh(float x)
{
    return ::tanhf(x);
}

AKO_INLINE float may_round(float x, int = AKO_DTYPE)
{
    return x;
}

AKO_INLINE float may_round_scaled(float x, int = AKO_DTYPE)
{
    return x;
}

AKO_INLINE float rounded(float x, int dtype = AKO_DTYPE)
{
    if (dtype == DTYPE_FP16)
        return __half2float(__float2half_rn(x));
    if (dtype == DTYPE_BF16)
        return __bfloat162float(__float2bfloat16_rn(x));
    return dtype == DTYPE_FP32 ? x : (float)ako_round_to(ako_format_of(dtype), x);
}

template <class Team, class Term> AKO_INLINE float ako_sum_reals(Team team, long long n, Term term)
{
    float total = 0;
    for (long long i = team.rank(); i < n; i += team.size())
        total += term(i);
    return team.join(total, [](float a, float b) { return a + b; });
}

template <class Team, class Formula> AKO_INLINE auto ako_evaluate(Team, Formula formula)
{
    return formula();
}

AKO_INLINE void ako_keep(void *memory, long long at, float value)
{
    ((float *)memory)[at] = value;
}

AKO_INLINE float ako_recall(const void *memory, long long at, float)
{
    return ((const float *)memory)[at];
}

AKO_INLINE void ako_keep(void *memory, long long at, long long value)
{
    ((long long *)memory)[at] = value;
}

AKO_INLINE long long ako_recall(const void *memory, long long at, long long)
{
    return ((const long long *)memory)[at];
}

} // namespace ako_maths
