/* Properties of the oracle's error bounds, on numbers drawn from the seed in *seed. */
#define AKO_DTYPE DTYPE_BF16
#define AKO_COMPARES 0
// clang-format off
#include "check/kernels/wire.h"
#include "check/kernels/format.cuh"
#include "check/kernels/team.cuh"
#include "check/kernels/oracle.cuh"
#include "check/kernels/oracle_sum.cuh"
#include "check/kernels/oracle_choice.cuh"
// clang-format on
#include <numeric>
#include <random>

using ako_maths::ako_real;
using ako_maths::ako_u;

struct Draws {
    std::minstd_rand engine;

    unsigned below(unsigned count) { return engine() % count; }
    double uniform() { return double(engine()) / engine.max(); }
    /* Of either sign, between 2^-spread and 2^spread. */
    float number(int spread) { return (below(2) ? 1 : -1) * exp2((2 * uniform() - 1) * spread); }
};

/* One quantity, as the oracle and as a right kernel hold it. */
struct Twin {
    ako_real oracle;
    float kernel;

    bool agrees() const
    {
        return !ako_is_finite(oracle.value) ||
               fabs(kernel - oracle.value) <= oracle.error() + fabs(oracle.value) * 0x1p-45 ||
               !ako_is_finite(oracle.error());
    }
};

/* The kernel takes any of the liberties that the contract gives it. */
Twin apply(int operation, Twin a, Twin b, bool takes_liberty)
{
    const ako_real &x = a.oracle, &y = b.oracle;
    float p = a.kernel, q = b.kernel, narrow = __nv_bfloat16(p);
    switch (operation) {
    case 0:
        return {x + y, p + q};
    case 1:
        return {x - y, p - q};
    case 2:
        return {x * y, p * q};
    case 3:
        return {x / y, takes_liberty ? p * (1 / q) : p / q};
    case 4:
        return {x * y + x, takes_liberty ? fmaf(p, q, p) : __fmul_rn(p, q) + p};
    case 5:
        return {exp(-fabs(x)), takes_liberty ? __expf(-fabsf(p)) : expf(-fabsf(p))};
    case 6:
        return {rsqrt(fabs(x)), takes_liberty ? 1 / sqrtf(fabsf(p)) : rsqrtf(fabsf(p))};
    case 7:
        return {sqrt(fabs(x)), sqrtf(fabsf(p))};
    case 8:
        return {log(fabs(x)), logf(fabsf(p))};
    case 9:
        return {fast_tanh(x), takes_liberty ? __tanhf(p) : tanhf(p)};
    case 10:
        return {sin(x), sinf(p)};
    case 11:
        return {fmax(x, y), fmaxf(p, q)};
    case 12:
        return {rint(x), rintf(p)};
    case 13:
        return {rounded(x), narrow};
    case 14:
        return {may_round(x), takes_liberty ? narrow : p};
    default:
        return {may_round_scaled(x), float(__nv_bfloat16(p * 0.7f)) / 0.7f};
    }
}
constexpr int OPERATIONS = 16, ARITHMETIC = 4;

__global__ void formulas_stay_within_bounds(int *seed)
{
    Draws draws{std::minstd_rand(*seed)};
    for (int formula = 0; formula < 10000; formula++) {
        Twin values[12];
        for (int i = 0; i < 12; i++) {
            float input = draws.number(6);
            int operation = draws.below(OPERATIONS);
            values[i] = i < 4 ? Twin{input, input}
                              : apply(operation, values[draws.below(i)], values[draws.below(i)],
                                      draws.below(2));
            if (!(fabsf(values[i].kernel) < 1e15f && fabsf(values[i].kernel) > 1e-15f))
                break;
            if (!values[i].agrees())
                printf("operation %d gives %.9g for %.9g +- %.3g\n", operation, values[i].kernel,
                       values[i].oracle.value, values[i].oracle.error());
            assert(values[i].agrees());
        }
    }
}

__global__ void one_operation_is_tight(int *seed)
{
    Draws draws{std::minstd_rand(*seed)};
    for (int i = 0; i < 2000; i++) {
        float a = draws.number(20), b = draws.number(20);
        ako_real result = apply(draws.below(ARITHMETIC), {a, a}, {b, b}, false).oracle;
        assert(result.error() <= 4 * ako_u * fabs(result.value));
        assert(may_round(result).noise <= fabs(result.value) * 0x1.01p-8);
        assert((ako_real(int(draws.below(4096))) * int(draws.below(4096)) / 8).error() == 0);
    }
}

float tree_sum(const float *terms, int count)
{
    return count == 1 ? *terms
                      : tree_sum(terms, count / 2) + tree_sum(terms + count / 2, count - count / 2);
}

__global__ void sums_agree_in_any_order(int *seed)
{
    Draws draws{std::minstd_rand(*seed)};
    static float terms[1 << 14];
    for (int trial = 0; trial < 20; trial++) {
        int count = 1 + draws.below(2 << draws.below(14)), spread = draws.below(12);
        float offset = draws.below(2) * draws.number(10), largest = 0;
        for (int i = 0; i < count; i++)
            terms[i] = __nv_bfloat16(draws.number(spread) + offset);
        ako_real sum =
            ako_maths::ako_sum_reals(ako_alone(), count, [](int i) { return ako_real(terms[i]); });
        assert((Twin{sum, tree_sum(terms, count)}.agrees()));
        assert((Twin{sum, std::accumulate(terms, terms + count, 0.0f)}.agrees()));
        for (int i = 0; i < count; i++)
            largest = fmaxf(largest, fabsf(terms[i]));
        /* So a kernel that drops it is caught. */
        assert(count > 1024 || sum.error() < largest / 8);
    }
}
