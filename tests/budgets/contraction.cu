/* The oracle's tiles against its general sum, on numbers drawn from the seed in *seed. */
#define AKO_DTYPE DTYPE_FP16
#define AKO_COMPARES 0
// clang-format off
#include "check/kernels/wire.h"
#include "check/kernels/format.cuh"
#include "check/kernels/team.cuh"
#include "check/kernels/oracle.cuh"
#include "check/kernels/oracle_sum.cuh"
#include "check/kernels/oracle_choice.cuh"
#include "check/kernels/steps.cuh"
#include "check/kernels/contraction.cuh"
#include "check/kernels/spellings.cuh"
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
    constexpr long long rows = 20, batches = 4, columns = 70, n = 45;
    /* By batch: all terms, a mask on elements, a length for each row, and no pattern. */
    auto extent = [&](long long i, long long b, long long j) -> long long {
        return b == 0 ? n : b == 1 ? (j < 3 * i ? n : 0) : b == 2 ? 4 * i - 41 : (i + j) % n;
    };
    auto left = [&](long long i, long long b, long long p) {
        assert(b != 2 || p < extent(i, b, 0));
        ako_real x = operand(seed, i, p);
        return seed > 2 ? (b == 2 && p % 5 == 4 ? x / 7 * 0x1p-110 : may_round(x / 7)) : x;
    };
    auto right = [&](long long i, long long b, long long j, long long p) {
        assert(b != 1 || j < 3 * (rows - 1));
        return operand(seed, 100 + j, p + i / 16);
    };
    auto alike = [](long long i, long long other) { return i / 16 == other / 16; };
    auto formula = [&](auto ako_team, const long long *at) {
        return ako_widen(sum(p, extent(at[0], at[1], at[2]),
                             left(at[0], at[1], p) * right(at[0], at[1], at[2], p)));
    };
    constexpr double underflow = n * 0x1p-149 * 0x1p15;
    int stored = 0;
    ako_contract(ako_space<3>{{rows, batches, columns}, 1, 2}, 1,
                 ako_product_of(extent, left, right, alike), formula,
                 [&](long long flat, const long long *at, ako_real got) {
                     ako_real wanted = formula(ako_alone(), at);
                     assert(flat == ((at[0] - rows / 2) * batches + at[1]) * columns + at[2]);
                     assert(::fabs(got.noise - wanted.noise) <= 1e-5 * wanted.noise);
                     assert(::fabs(got.value - wanted.value) <= 1e-6 * wanted.drift + underflow);
                     assert(::fabs(got.drift - wanted.drift) <=
                            1e-5 * wanted.drift + n * ako_smallest_normal);
                     stored++;
                 });
    int total = 0;
    while (int more = __syncthreads_count(stored-- > 0))
        total += more;
    assert(total == rows / 2 * batches * columns);
}
} // namespace ako_maths

__global__ void tiles_agree_with_the_general_sum(int *seed)
{
    using namespace ako_maths;
    compare(*seed);
    /* Both allow for what tensor cores cut off a subnormal's product, and for no more. */
    assert((ako_loaded(0x1p-24f) * ako_loaded(3)).drift > 3 * 0x1p-14 * ako_u);
    assert((ako_loaded(0x1p-14f) * ako_loaded(3)).drift == 0);
}
