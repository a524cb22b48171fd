/* ako
params: {TALLEST: [2]}
where:
  - sm == 90 && (a.align | w.align | scales.align | zeros.align | y.align) % 16 == 0
  - m > 16 && max(m, n) <= 1 << 23 && m * n <= 1 << 33 && k < 1 << 30
tensor_maps:
  a_by_64: {of: a, box: [64, 64], swizzle: 128}
  a_by_32: {of: a, box: [32, 64], swizzle: 128}
  a_by_16: {of: a, box: [16, 64], swizzle: 128}
  units: {of: w, sizes: [n / 16, k / 16, 128], strides: [8 * k, 128], box: [4, 8, 128], swizzle: 128}
  unit_scales: {of: scales, sizes: [n / 16, k / 8], strides: [k / 8], box: [4 * TALLEST, 16]}
  unit_zeros: {of: zeros, sizes: [n / 16, k / 8], strides: [k / 8], box: [4 * TALLEST, 16]}
chains: true
grid: sm_count
block: 128 + 128 * TALLEST
shared: 232448
args: [a_by_64, a_by_32, a_by_16, units, unit_scales, unit_zeros, m, y, y.stride0]
*/
/* Warpgroups expand weights in registers, and multiply whole tiles: for many rows on sm_90. */
#include "gemm/packed.cuh"
#include "nibbles.cuh"

struct NibbleTiles {
    static constexpr int depth = 128, widest = 160, units = 4 * TALLEST;
    static constexpr int note_bytes = units * 48;
    static constexpr float cycles_per_token = 0.37f;
    const TensorMap &scales, &zeros;

    __device__ void prefetch() const
    {
        scales.prefetch();
        zeros.prefetch();
    }

    __device__ void load_notes(unsigned char *to, Barrier &full, int tile, int step) const
    {
        load_box(to, scales, full, step * 16, tile);
        load_box(to + units * 32, zeros, full, step * 16, tile);
    }

    /* A lane's part of a stage. After a tile's last step it is whatever lies there, and goes unused. */
    struct Unit {
        unsigned bits[16];
        Nibbles::Note note;

        __device__ __forceinline__ static Unit of(const Ring &ring)
        {
            unsigned unit = own_unit(ring), row = threadIdx.x % 32 / 4, t = threadIdx.x % 4;
            const unsigned char *notes = ring.weights() + ring.height * 4 * unit_bytes;
            Unit own;
            own.note = {((const Pair<T> *)notes)[unit * 8 + row],
                        ((const unsigned short *)(notes + units * 32))[unit * 8 + row]};
#pragma unroll
            for (int i = 0; i < 16; i++) {
                unsigned word = unit * unit_bytes + chunk_offset(i / 8, row, i % 4) + t / 2 * 4;
                own.bits[i] = *(const unsigned *)(ring.weights() + word + i / 4 % 2 * 8);
            }
            return own;
        }

        __device__ __forceinline__ void expand(unsigned (&weights)[4][4], int half) const
        {
#pragma unroll
            for (int i = 0; i < 8; i++)
                Nibbles::expand(&weights[i / 2][i % 2 * 2],
                                bits[half * 8 + i] >> threadIdx.x % 2 * 8,
                                Nibbles::offsets_of(note));
        }
    };

    /* A group's sums start from nothing, and join the rest with its scale. Each half of a group is
     * expanded while the half before it is multiplied. */
    template <int Count>
    __device__ __forceinline__ static void multiply(float (&sums)[Count], Ring &ring)
    {
        bool takes_turns = 2 * Count > 96 && ring.height == 2;
        unsigned early[4][4], late[4][4];
        ring.await();
        Unit unit = Unit::of(ring);
        unit.expand(early, 0);
#pragma unroll 1
        do {
            float unscaled[Count];
            auto tokens = ring.descriptor(ring.weight_bytes);
            if (takes_turns)
                ring.await_turn();
            start_products(unscaled, early, tokens, false);
            unit.expand(late, 1);
            start_products(unscaled, late, tokens + 16 * Count);
            if (takes_turns)
                ring.pass_turn();
            Pair<T> scales = unit.note.scales;
            unsigned done = ring.stage;
            ring.advance();
            if (ring.step < K / depth)
                ring.await();
            unit = Unit::of(ring);
            wgmma_wait<1>();
            unit.expand(early, 0);
            wgmma_wait<0>();
            wgmma_pin(unscaled);
            ring.release(done);
#pragma unroll
            for (int i = 0; i < Count; i++)
                sums[i] += unscaled[i] * scales[i / 2 % 2];
        } while (ring.step < K / depth);
    }

    __device__ static float row_scale(int)
    {
        return shrinkage;
    }
};

extern "C" __global__ void __launch_bounds__(threads, 1)
    kernel(const __grid_constant__ TensorMap a_by_64, const __grid_constant__ TensorMap a_by_32,
           const __grid_constant__ TensorMap a_by_16, const __grid_constant__ TensorMap w,
           const __grid_constant__ TensorMap scales, const __grid_constant__ TensorMap zeros, int m,
           T *y, long long y_stride)
{
    packed_product({a_by_64, a_by_32, a_by_16, m}, w, NibbleTiles{scales, zeros}, {y, y_stride});
}
