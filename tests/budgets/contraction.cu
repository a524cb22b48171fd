/* The oracle's tiles against its general sum, on numbers drawn from the seed in *seed. */
#define AKO_DTYPE DTYPE_FP16
#define AKO_COMPARES 0
// clang-format off
#include "check/kernels/wire.h"
#include "check/kernels/format.cuh"
#include "check/kernels/team.cuh"
#include "check/kernels/oracle.cuh"
#include "check/kernels/steps.cuh"
#include "check/kernels/contraction.cuh"
// clang-format on

namespace ako_maths
{
/* A third are zero, and some rows hold integers, which may add exactly. With an odd seed, one row has too many bits for tiles; past 2, the left
 * has errors. */
static ako_real operand(unsigned seed, long long row, long long at)
{
    unsigned long long bits = (seed + 977 * row + 65537 * at) * 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 29) * 0xd6e8feb86659fd93 >> 20;
    float value = bits % 3 ? ldexpf(int(bits >> 8 & 2047) - 900, int(bits >> 24 & 31) - 26) : 0;
    if (row % 4 == 0 && value != 0)
        value = int(bits >> 8 & 1023) - 100;
    return ako_loaded(seed % 2 && row == 165 ? value / 3 : value);
}

static void compare(unsigned seed)
{
    constexpr long long rows = 20, columns = 70, n = 45;
    auto left = [&](long long i, long long p) {
        return seed > 2 ? may_round(operand(seed, i, p) / 7) : operand(seed, i, p);
    };
    auto right = [&](long long j, long long p) { return operand(seed, 100 + j, p); };
    auto formula = [&](auto ako_team, const long long *at) {
        return sum(p, n, left(at[0], p) * right(at[1], p));
    };
    int stored = 0;
    ako_contract({{rows, columns}, 1, 2}, 1, n, left, right, formula,
                 [&](long long flat, const long long *at, ako_real got) {
                     ako_real wanted = formula(ako_alone(), at);
                     assert(flat == (at[0] - rows / 2) * columns + at[1]);
                     assert(::fabs(got.noise - wanted.noise) <= 1e-5 * wanted.noise);
                     assert(::fabs(got.value - wanted.value) <= 1e-6 * wanted.drift);
                     assert(::fabs(got.drift - wanted.drift) <= 1e-5 * wanted.drift);
                     stored++;
                 });
    int total = 0;
    while (int more = __syncthreads_count(stored-- > 0))
        total += more;
    assert(total == rows / 2 * columns);
}
} // namespace ako_maths

__global__ void tiles_agree_with_the_general_sum(int *seed)
{
    ako_maths::compare(*seed);
}
