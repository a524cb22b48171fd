/* ako
params: {TALLEST: [2, 3]}
where:
  - sm == 90 && (a.align | w.align | y.align) % 16 == 0
  - m > 16 && max(m, n) <= 1 << 23 && m * n <= 1 << 33 && k < 1 << 30
tensor_maps:
  a_by_64: {of: a, box: [64, 64], swizzle: 128}
  a_by_32: {of: a, box: [32, 64], swizzle: 128}
  a_by_16: {of: a, box: [16, 64], swizzle: 128}
  units: {of: w, sizes: [n / 16, k / 8, 128], strides: [16 * k, 128], box: [4, 8, 128], swizzle: 128}
chains: true
grid: sm_count
block: 128 + 128 * TALLEST
shared: 232448
args: [a_by_64, a_by_32, a_by_16, units, scales, m, y, y.stride0]
*/
/* Warpgroups expand weights in registers, and multiply whole tiles: for many rows on sm_90. */
#include "bytes.cuh"
#include "gemm/packed.cuh"

struct ByteTiles : Bytes {
    static constexpr int widest = TALLEST == 3 ? 160 : 256, note_bytes = 0;
    static constexpr float cycles_per_token = 0.3f;

    __device__ static void prefetch() {}
    __device__ static void load_notes(unsigned char *, Barrier &, int, int) {}

    /* A lane's part of a stage. After a tile's last step it is whatever lies there, and goes unused. */
    struct Unit {
        unsigned bits[2][4];

        __device__ __forceinline__ static Unit of(const Ring &ring)
        {
            Unit own;
#pragma unroll
            for (unsigned half = 0, lane = threadIdx.x % 32; half < 2; half++)
                load_matrices(own.bits[half],
                              ring.weights() + (own_unit(ring) * unit_bytes +
                                                chunk_offset(half, lane % 8, lane / 8)));
            return own;
        }

        __device__ __forceinline__ void expand(unsigned (&weights)[2][4], int half) const
        {
#pragma unroll
            for (int i = 0; i < 4; i++)
                Bytes::expand(&weights[i / 2][i % 2 * 2], bits[half][i]);
        }
    };

    /* Each half of a step is expanded while the half before it is multiplied. */
    template <int Count>
    __device__ __forceinline__ static void multiply(float (&sums)[Count], Ring &ring)
    {
        unsigned early[2][4], late[2][4];
        ring.await();
        Unit unit = Unit::of(ring);
        unit.expand(early, 0);
#pragma unroll 1
        do {
            unsigned done = ring.stage;
            auto tokens = ring.descriptor(ring.weight_bytes);
            start_products(sums, early, tokens);
            unit.expand(late, 1);
            start_products(sums, late, tokens + 4);
            ring.advance();
            if (ring.step < K / depth)
                ring.await();
            unit = Unit::of(ring);
            wgmma_wait<1>();
            unit.expand(early, 0);
            wgmma_wait<0>();
            ring.release(done);
        } while (ring.step < K / depth);
        wgmma_pin(sums);
    }
};

extern "C" __global__ void __launch_bounds__(threads, 1)
    kernel(const __grid_constant__ TensorMap a_by_64, const __grid_constant__ TensorMap a_by_32,
           const __grid_constant__ TensorMap a_by_16, const __grid_constant__ TensorMap w,
           const T *scales, int m, T *y, long long y_stride)
{
    packed_product({a_by_64, a_by_32, a_by_16, m}, w, ByteTiles{{scales}}, {y, y_stride});
}
