/* ako
params: {BYTES: [16, 0], STEPS: [1, 4, 8], HINTS: [0, 4]}
where:
  - columns >= 8192 && columns <= 1 << 26 && rows <= (1 << 30) / ceil_div(columns, 1024)
  - BYTES == 0 || columns * sizeof(T) % 16 == 0 && (x.align | y.align) % 16 == 0
  - "BYTES == 0 ? STEPS == 8 && HINTS == 0 : STEPS == 4 || STEPS == 1 && rows <= 64"
scratch:
  partials: {bytes: "rows * 8 * ceil_div(columns, 256 * STEPS * max(1, BYTES / sizeof(T)))"}
launches:
  - kernel: measure
    grid: rows * ceil_div(columns, 256 * STEPS * max(1, BYTES / sizeof(T)))
    block: 256
    chains: true
    args: [x, partials, x.stride0, rows]
  - kernel: normalise
    grid: rows * ceil_div(columns, 256 * STEPS * max(1, BYTES / sizeof(T)))
    block: 256
    chains: true
    args: [x, partials, y, x.stride0, y.stride0, rows]
*/
/* Many blocks share a row over two launches: for a few wide rows where no cluster can hold them.
 * BYTES is the size of a load, or 0 for single elements at any address. */
#include "softmax.cuh"

constexpr int threads = 256, per_load = BYTES ? full_pack : 1;
constexpr int parts = divide_up(COLUMNS, threads *STEPS *per_load);
using Row = HeldRow<COLUMNS, per_load, Blocks<threads, parts>, HINTS>;

extern "C" __global__ void __launch_bounds__(threads)
    measure(const T *x, Exponentials *partials, long long x_stride, int rows)
{
    Row row(rows);
    x += row.index * x_stride;
    row.wait(x);
    Exponentials part = BlockTeam<threads>::reduce<0>(exponentials(row, row.read(x)));
    if (threadIdx.x == 0)
        partials[blockIdx.x] = part;
}

extern "C" __global__ void __launch_bounds__(threads)
    normalise(const T *x, const Exponentials *partials, T *y, long long x_stride,
              long long y_stride, int rows)
{
    Row row(rows);
    row.wait();
    auto input = row.read(x + row.index * x_stride);
    Exponentials all = Exponentials::none();
    for (int part = threadIdx.x % 32; part < parts; part += 32)
        all = all.merge(partials[row.index * parts + part]);
    all = all.across<32>();
    write_shares(row, input, y + row.index * y_stride, all.top, quick_reciprocal(all.total));
}
