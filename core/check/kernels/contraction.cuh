// The oracle's short cut for a statement that is sum(p, n, left(i, p) * right(j, p)), perhaps for
// each of a batch. It gives what ako_sum_reals would, but a tile at a time and without an error for
// each term. It does not look for terms that are all alike. Follows steps.cuh.
namespace ako_maths
{

enum { AKO_TILE = 64, AKO_CHUNK = 32, AKO_PATCH = 4, AKO_TILE_WARPS = 8 };

AKO_INLINE bool ako_is_moderate(const ako_real &x)
{
    return (x.value == 0 || (::fabs(x.value) > 0x1p-50 && ::fabs(x.value) < 0x1p50)) &&
           x.error() < 0x1p50;
}

// Exact, in at most 12 bits, so that the product of two such is exact in fp32.
AKO_INLINE bool ako_is_short(const ako_real &x)
{
    return x.error() == 0 && __double_as_longlong(x.value) << 23 == 0;
}

// One operand's rows of a tile, over a chunk of the sum.
struct ako_panel {
    alignas(16) float values[AKO_CHUNK][AKO_TILE + 4];
    unsigned nonzero[AKO_TILE];

    template <class Operand>
    AKO_INLINE void fill(Operand operand, long long row, long long rows, long long at, long long n)
    {
#pragma unroll
        for (int turn = 0; turn < AKO_TILE; turn += AKO_TILE_WARPS) {
            int i = turn + threadIdx.y;
            float value =
                row + i < rows && at + threadIdx.x < n ? operand(row + i, at + threadIdx.x) : 0;
            values[threadIdx.x][i] = value;
            nonzero[i] = __ballot_sync(~0u, value != 0);
        }
    }
};

// A block's tile, of which each thread has 4 x 4 elements.
struct ako_tile {
    static constexpr int count = AKO_PATCH * AKO_PATCH;
    ako_panel *panels;
    long long top, rows, side, columns, n;

    AKO_INLINE static int row(int i)
    {
        return (threadIdx.y * 2 + threadIdx.x / 16) * AKO_PATCH + i / AKO_PATCH;
    }
    AKO_INLINE static int column(int i) { return threadIdx.x % 16 * AKO_PATCH + i % AKO_PATCH; }

    // Adds term(element, left, right) over the sum to `totals`, a chunk at a time, and calls
    // end_chunk(element) after each.
    template <class Left, class Right, class Term, class End>
    AKO_INLINE void sweep(float (&totals)[count], Left left, Right right, Term term,
                          End end_chunk) const
    {
        for (long long at = 0; at < n; at += AKO_CHUNK) {
            float parts[count] = {};
            __syncthreads();
            panels[0].fill(left, top, rows, at, n);
            panels[1].fill(right, side, columns, at, n);
            __syncthreads();
#pragma unroll 4
            for (int p = 0; p < AKO_CHUNK; p++) {
#pragma unroll
                for (int i = 0; i < count; i++)
                    parts[i] +=
                        term(i, panels[0].values[p][row(i)], panels[1].values[p][column(i)]);
            }
#pragma unroll
            for (int i = 0; i < count; i++) {
                totals[i] += parts[i];
                end_chunk(i);
            }
        }
    }
    // Returns false, in every thread, unless the right is short and the left short or inexact.
    template <class Left, class Right>
    AKO_INLINE bool solve(ako_total (&sums)[count], Left left, Right right) const
    {
        bool fits = true, has_errors = false, has_tiny = false;
        auto lefts = [&](long long i, long long p) {
            ako_real x = left(i, p);
            fits &=
                x.error() > 0 ? ::fabs(x.value) < 0x1p50 : ako_is_moderate(x) && ako_is_short(x);
            has_tiny |= x.value != 0 && ::fabs(x.value) <= 0x1p-50;
            has_errors |= x.error() > 0;
            return (float)x.value;
        };
        auto rights = [&](long long j, long long p) {
            ako_real x = right(j, p);
            fits &= ako_is_moderate(x) && ako_is_short(x);
            return (float)x.value;
        };
        float sizes[count] = {}, swallowed[count] = {}, cut[count] = {}, most[count];
        unsigned terms[count] = {};
        sweep(
            sizes, lefts, rights,
            [&](int i, float a, float b) {
                return sums[i].value += (double)a * b, ::fabsf(a) * ::fabsf(b);
            },
            [&](int i) {
                terms[i] += __popc(panels[0].nonzero[row(i)] & panels[1].nonzero[column(i)]);
            });
        if (!__syncthreads_and(fits))
            return false;
        if (__syncthreads_or(has_errors))
            add_errors(sums, left, rights);
        // The product with a tiny left may be flushed to zero.
        double flushed = __syncthreads_or(has_tiny) ? ako_smallest_normal : 0;
#pragma unroll
        for (int i = 0; i < count; i++) {
            sums[i].drift += terms[i] * flushed;
            most[i] = (float)(ako_u * ::fabs(sums[i].value));
        }
        sweep(
            swallowed, lefts, rights,
            [&](int i, float a, float b) {
                if (AKO_DTYPE == DTYPE_FP16)
                    cut[i] += ako_subnormal_error(::fabsf(a), ::fabsf(b));
                return ::fminf(::fabsf(a) * ::fabsf(b), most[i]);
            },
            [](int) {});

#pragma unroll
        for (int i = 0; i < count; i++) {
            sums[i].drift += cut[i] + ako_summing_error(terms[i], sizes[i], swallowed[i]);
            sums[i].terms = {(double)terms[i], sizes[i], 0};
        }
        return true;
    }
    // Adds what fp32 cut off the left's values, its errors, and each product's own rounding.
    template <class Left, class Rights>
    AKO_INLINE void add_errors(ako_total (&sums)[count], Left left, Rights rights) const
    {
#pragma unroll 1
        for (int part = 0; part < 3; part++) {
            float totals[count] = {};
            auto lefts = [&](long long i, long long p) {
                ako_real x = left(i, p);
                double own = x.error() > 0 ? ako_u * ::fabs(x.value) : 0;
                return (float)(part == 0   ? x.value - (float)x.value
                               : part == 1 ? x.drift + own
                                           : x.noise);
            };
            auto weights = [&](long long j, long long p) {
                return part == 0 ? rights(j, p) : ::fabsf(rights(j, p));
            };
            sweep(
                totals, lefts, weights, [](int, float a, float b) { return a * b; }, [](int) {});
#pragma unroll
            for (int i = 0; i < count; i++)
                sums[i] = {{sums[i].value + (part == 0 ? totals[i] : 0),
                            part == 1 ? totals[i] : sums[i].drift, part == 2 ? totals[i] : 0},
                           {}};
        }
    }
};

// The parts of a formula. The number of terms may differ between elements, as under a mask, and the
// right may differ between runs of rows, as between sequences.
template <class Extent, class Left, class Right, class Alike> struct ako_product {
    Extent extent; // (row, batch, column)
    Left left;     // (row, batch, p)
    Right right;   // (row, batch, column, p)
    Alike alike;   // (row, other row): whether they have the same right
};
template <class Extent, class Left, class Right, class Alike>
AKO_INLINE ako_product<Extent, Left, Right, Alike> ako_product_of(Extent extent, Left left,
                                                                  Right right, Alike alike)
{
    return {extent, left, right, alike};
}

AKO_INLINE bool ako_same(long long a, long long b)
{
    return a == b;
}

AKO_INLINE bool ako_same(const ako_real &, const ako_real &)
{
    return false;
}

// The end of the run of rows that have the same right as `top`.
template <class Alike> AKO_INLINE long long ako_run_end(long long top, long long end, Alike alike)
{
    for (long long row = top + 1; row < end; row += 32)
        if (unsigned others =
                __ballot_sync(~0u, row + threadIdx.x < end && !alike(top, row + threadIdx.x)))
            return row + __ffs(others) - 1;
    return end;
}

// The most terms that any element has in each row and each column of a tile, and in all of it.
// Operands are read that far and no further, so that nothing is read that the formula would not.
struct ako_reaches {
    int rows[AKO_TILE], columns[AKO_TILE], all;

    // Returns false, in every thread, unless each element has no terms or all within its reaches.
    AKO_INLINE bool find(const long long (&extents)[ako_tile::count])
    {
        __syncthreads();
        if (threadIdx.y < AKO_TILE / 32)
            rows[threadIdx.y * 32 + threadIdx.x] = columns[threadIdx.y * 32 + threadIdx.x] = all =
                0;
        __syncthreads();
        auto raise = [](int &reach, long long extent) {
            if (extent > reach)
                atomicMax(&reach, (int)extent);
        };
#pragma unroll
        for (int i = ako_tile::count - 1; i >= 0; i--) {
            raise(rows[ako_tile::row(i)], extents[i]);
            raise(columns[ako_tile::column(i)], extents[i]);
            raise(all, extents[i]);
        }
        __syncthreads();
        bool fits = true;
#pragma unroll
        for (int i = 0; i < ako_tile::count; i++)
            fits &= extents[i] <= 0 ||
                    extents[i] == ako_min(rows[ako_tile::row(i)], columns[ako_tile::column(i)]);
        return __syncthreads_and(fits);
    }
};

// Calls store(row, column, value) over a tile, unless it returns false in every thread.
template <class Product, class Store>
AKO_INLINE bool ako_solve_tile(ako_tile tile, long long batch, const Product &product, Store store)
{
    __shared__ ako_reaches reaches;
    long long extents[tile.count];
    auto is_inside = [&](int i) {
        return tile.top + tile.row(i) < tile.rows && tile.side + tile.column(i) < tile.columns;
    };
    ako_open_state() = AKO_AS_COMPUTED;
#pragma unroll
    for (int i = 0; i < tile.count; i++)
        extents[i] = is_inside(i)
                         ? product.extent(tile.top + tile.row(i), batch, tile.side + tile.column(i))
                         : 0;
    if (!reaches.find(extents))
        return false;
    unsigned is_empty = 0;
#pragma unroll
    for (int i = 0; i < tile.count; i++)
        is_empty |= (extents[i] <= 0) << i;
    tile.n = reaches.all;
    auto left = [&](long long i, long long p) {
        return p < reaches.rows[i - tile.top] ? ako_real(product.left(i, batch, p)) : ako_loaded(0);
    };
    auto right = [&](long long j, long long p) {
        return p < reaches.columns[j - tile.side] ? ako_real(product.right(tile.top, batch, j, p))
                                                  : ako_loaded(0);
    };
    ako_total sums[tile.count] = {};
    if ((tile.n > 0 && !tile.solve(sums, left, right)) ||
        __syncthreads_or(ako_open_state() & AKO_WAS_OPEN))
        return false;
#pragma unroll
    for (int i = 0; i < tile.count; i++)
        if (is_inside(i))
            store(tile.top + tile.row(i), tile.side + tile.column(i),
                  is_empty >> i & 1
                      ? ako_total(0)
                      : ako_total(ako_finish(sums[i].value, sums[i].drift, sums[i].noise, 0),
                                  sums[i].terms));
    return true;
}

// Calls store(row, column, value(row, column)) over a tile, a warp to each element.
template <class Value, class Store>
AKO_INLINE void ako_walk_tile(const ako_tile &tile, Value value, Store store)
{
    for (int i = threadIdx.y; i < AKO_TILE * AKO_TILE; i += AKO_TILE_WARPS) {
        long long row = tile.top + i % AKO_TILE, column = tile.side + i / AKO_TILE;
        if (row >= tile.rows || column >= tile.columns)
            continue;
        auto result = ako_evaluate(ako_together(), [&] { return value(row, column); });
        if (threadIdx.x == 0)
            store(row, column, result);
    }
}

// Like ako_each, which it leaves small steps to. A tile with other numbers goes through `formula`.
// The space is rows and columns, or rows, a batch and columns.
template <int RANK, class Product, class Formula, class Store>
AKO_INLINE void ako_contract(const ako_space<RANK> &space, long long least_count, Product product,
                             Formula formula, Store store)
{
    __shared__ ako_panel panels[2];
    long long first = space.edge(space.slice), end = space.edge(space.slice + 1);
    long long batches = RANK == 3 ? space.extents[1] : 1, columns = space.extents[RANK - 1];
    if (blockDim.x != 32 || blockDim.y != AKO_TILE_WARPS || end - first < 8 ||
        (end - first) * batches * columns < least_count)
        return ako_each<ako_together, true>(space, formula, store);
    long long down = ceil_div(end - first, AKO_TILE), across = ceil_div(columns, AKO_TILE);
    for (long long index = blockIdx.x; index < down * across * batches; index += gridDim.x) {
        long long batch = index / down / across, top = first + index % down * AKO_TILE;
        auto value = [&](long long row, long long column) {
            long long at[] = {row, RANK == 3 ? batch : column, column};
            return formula(ako_together(), at);
        };
        auto keep = [&](long long row, long long column, decltype(value(0, 0)) result) {
            long long at[] = {row, RANK == 3 ? batch : column, column};
            store(((row - first) * batches + batch) * columns + column, at, result);
        };
        for (long long bottom = ako_min(top + AKO_TILE, end); top < bottom;) {
            ako_tile tile = {panels, top, ako_run_end(top, bottom, product.alike),
                             index / down % across * AKO_TILE, columns};
            if (!ako_solve_tile(tile, batch, product, keep))
                ako_walk_tile(tile, value, keep);
            top = tile.rows;
        }
    }
}

} // namespace ako_maths
