// The oracle's short cut for a statement that is sum(p, n, left(i, p) * right(j, p)). It gives what
// ako_sum_reals would, but a tile at a time and without an error for each term, where the operands
// are such that every product is exact in fp32. It does not notice sums that swallow nothing.
// Follows steps.cuh.
namespace ako_maths
{

enum { AKO_TILE = 64, AKO_CHUNK = 32, AKO_PATCH = 4, AKO_TILE_WARPS = 8 };

// The reference's macros turn the fp32 spellings of these into its own functions.
#pragma push_macro("fabsf")
#pragma push_macro("fminf")
#undef fabsf
#undef fminf

// One operand's rows of a tile, over a chunk of the sum.
struct ako_panel {
    alignas(16) float values[AKO_CHUNK][AKO_TILE + 4];
    unsigned nonzero[AKO_TILE];

    // Returns whether this thread's values have at most 12 bits, far from the ends of fp32's range.
    template <class Operand>
    AKO_INLINE bool fill(Operand operand, long long row, long long rows, long long at, long long n)
    {
        bool is_plain = true;
#pragma unroll
        for (int turn = 0; turn < AKO_TILE; turn += AKO_TILE_WARPS) {
            int i = turn + threadIdx.y;
            bool is_within = row + i < rows && at + threadIdx.x < n;
            float value = is_within ? (float)operand(row + i, at + threadIdx.x).value : 0;
            float size = ::fabsf(value);
            is_plain &= value == 0 ||
                        (size > 0x1p-50f && size < 0x1p50f && !(__float_as_uint(value) & 0xfff));
            values[threadIdx.x][i] = value;
            nonzero[i] = __ballot_sync(~0u, value != 0);
        }
        return is_plain;
    }
};

// A thread's 4 x 4 elements of a tile.
struct ako_patch {
    static constexpr int count = AKO_PATCH * AKO_PATCH;
    double values[count] = {};
    float sizes[count] = {}, swallowed[count] = {};
    unsigned terms[count] = {};

    AKO_INLINE static int row(int i)
    {
        return (threadIdx.y * 2 + threadIdx.x / 16) * AKO_PATCH + i / AKO_PATCH;
    }
    AKO_INLINE static int column(int i) { return threadIdx.x % 16 * AKO_PATCH + i % AKO_PATCH; }

    template <int PASS> AKO_INLINE void add(const ako_panel &left, const ako_panel &right)
    {
        float parts[count] = {}, most[count];
#pragma unroll
        for (int i = 0; i < count; i++)
            most[i] = (float)(ako_u * ::fabs(values[i]));
#pragma unroll 4
        for (int p = 0; p < AKO_CHUNK; p++) {
#pragma unroll
            for (int i = 0; i < count; i++) {
                float a = left.values[p][row(i)], b = right.values[p][column(i)];
                float size = ::fabsf(a) * ::fabsf(b);
                parts[i] += PASS == 0 ? size : ::fminf(size, most[i]);
                if (PASS == 0)
                    values[i] += (double)a * (double)b;
            }
        }
#pragma unroll
        for (int i = 0; i < count; i++) {
            (PASS == 0 ? sizes : swallowed)[i] += parts[i];
            terms[i] += PASS == 0 ? __popc(left.nonzero[row(i)] & right.nonzero[column(i)]) : 0;
        }
    }
};

struct ako_tile {
    long long row, rows, column, columns;
};

// Returns false, in every thread, if the operands are not plain.
template <int PASS, class Left, class Right>
AKO_INLINE bool ako_sweep(ako_patch &patch, ako_panel (&panels)[2], const ako_tile &tile,
                          long long n, Left left, Right right)
{
    for (long long at = 0; at < n; at += AKO_CHUNK) {
        __syncthreads();
        bool is_plain = panels[0].fill(left, tile.row, tile.rows, at, n);
        is_plain &= panels[1].fill(right, tile.column, tile.columns, at, n);
        if (!__syncthreads_and(is_plain))
            return false;
        patch.add<PASS>(panels[0], panels[1]);
    }
    return true;
}

// Like ako_each, which it leaves small steps to. A tile that is not plain goes through `formula`.
template <class Left, class Right, class Formula, class Store>
AKO_INLINE void ako_contract(const ako_space<2> &space, long long least_count, long long n,
                             Left left, Right right, Formula formula, Store store)
{
    __shared__ ako_panel panels[2];
    long long first = space.edge(space.slice), end = space.edge(space.slice + 1),
              columns = space.extents[1];
    if (blockDim.x != 32 || blockDim.y != AKO_TILE_WARPS || end - first < 8 ||
        (end - first) * columns < least_count)
        return ako_each<ako_together, true>(space, formula, store);
    long long down = ceil_div(end - first, AKO_TILE), tiles = down * ceil_div(columns, AKO_TILE);
    for (long long index = blockIdx.x; index < tiles; index += gridDim.x) {
        ako_tile tile = {first + index % down * AKO_TILE, end, index / down * AKO_TILE, columns};
        ako_patch patch;
        if (ako_sweep<0>(patch, panels, tile, n, left, right)) {
            ako_sweep<1>(patch, panels, tile, n, left, right);
#pragma unroll
            for (int i = 0; i < patch.count; i++) {
                long long at[] = {tile.row + patch.row(i), tile.column + patch.column(i)};
                double own = ako_summing_error(patch.terms[i], patch.sizes[i], patch.swallowed[i]);
                if (at[0] < end && at[1] < columns)
                    store(space.flat(at[0], at[1]), at, ako_finish(patch.values[i], own, 0, 0));
            }
            continue;
        }
        for (int i = threadIdx.y; i < AKO_TILE * AKO_TILE; i += AKO_TILE_WARPS) {
            long long at[] = {tile.row + i % AKO_TILE, tile.column + i / AKO_TILE};
            if (at[0] >= end || at[1] >= columns)
                continue;
            ako_real value = formula(ako_together(), at);
            if (threadIdx.x == 0)
                store(space.flat(at[0], at[1]), at, value);
        }
    }
}

#pragma pop_macro("fabsf")
#pragma pop_macro("fminf")

} // namespace ako_maths
