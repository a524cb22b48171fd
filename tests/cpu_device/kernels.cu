/* Kernels for the CPU device's own tests. Each gets a zeroed page. */
#include <cooperative_groups.h>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>
namespace cg = cooperative_groups;

__global__ void warp_functions(int *out)
{
    int lane = threadIdx.x % 32;
    assert(__shfl_sync(~0U, lane, 3, 8) == lane / 8 * 8 + 3);
    assert(__shfl_up_sync(~0U, lane, 2) == (lane < 2 ? lane : lane - 2));
    assert(__shfl_down_sync(~0U, double(lane), 4, 16) == (lane % 16 < 12 ? lane + 4 : lane));
    assert(float(__shfl_xor_sync(~0U, __half(lane), 5)) == (lane ^ 5));
    assert(__ballot_sync(~0U, lane % 2) == 0xaaaaaaaa);
    assert(__match_any_sync(~0U, lane / 16) == (lane < 16 ? 0xffff : 0xffff0000));
    assert(__reduce_add_sync(~0U, lane) == 496);
    assert(__syncthreads_count(lane == 0) == blockDim.x / 32);
    auto tile = cg::tiled_partition<4>(cg::this_thread_block());
    assert(cg::reduce(tile, lane, cg::greater<int>()) == (lane | 3));
    if (lane >= 20)
        return;
    assert(__activemask() == 0xfffff);
    assert(__all_sync(~0U, lane < 20) && __syncthreads_and(1));
    atomicAdd(out, 1);
}

__global__ void narrow_types(int *out)
{
    for (int bits = 0; bits < 0x7bff; bits++) {
        float low = __ushort_as_half(bits), high = __ushort_as_half(bits + 1);
        float middle = (low + high) / 2;
        assert(low < high && __half_as_ushort(low) == bits);
        assert(__half_as_ushort(middle) == bits + bits % 2);
        assert(__half_as_ushort(nextafterf(middle, high)) == bits + 1);
        assert(float(__float2half_rz(-middle)) == -low && float(__float2half_rd(-middle)) == -high);
    }
    assert(float(__ushort_as_half(1)) == 0x1p-24f && float(__half(65519.f)) == 65504);
    assert(__hisinf(__half(-65520.f)) == -1 && __hisnan(__nv_bfloat16(NAN)));
    assert(float(__nv_bfloat16(257)) == 256 && float(__nv_bfloat16(259.f)) == 260);
    assert(float(__nv_bfloat16(0x1p-133f)) == 0x1p-133f);
    assert(float(__nv_fp8_e4m3(1e9f)) == 448 && float(__nv_fp8_e4m3(0x1p-9f)) == 0x1p-9f);
    assert(float(__half(__nv_fp8_e4m3(__nv_bfloat16(-17)))) == -16);
    assert(float4(__nv_fp8x4_e4m3(float4{1, 2, 3, 4})).z == 3);
    __half2 pair = __hfma2(__floats2half2_rn(1, 2), __float2half2_rn(3), __half2(1, 1));
    assert(__high2float(pair * pair) == 49 && pair.x < pair.y);
    assert(__float2int_rn(2.5f) == 2 && __float2int_rz(1e20f) == INT_MAX);
    *out = 1;
}

/* Counts the threads that see their neighbour's values in both kinds of shared memory. */
template <bool WAITS> __global__ void neighbours(int *out)
{
    __shared__ int fixed[64];
    extern __shared__ int dynamic[];
    fixed[threadIdx.x] = blockIdx.x;
    dynamic[threadIdx.x] = threadIdx.x;
    if (WAITS) {
        __threadfence();
        __syncthreads();
    }
    int other = threadIdx.x ^ 32;
    atomicAdd(out, fixed[other] == blockIdx.x && dynamic[other] == other);
}

__global__ void unwritten_shared(int *out)
{
    static __shared__ float fixed[64];
    extern __shared__ float junk[];
    atomicAdd(out, !(fixed[threadIdx.x] < 1e30f) && !(junk[threadIdx.x] < 1e30f));
    fixed[threadIdx.x] = junk[threadIdx.x] = 0;
}

__global__ void plain_update(int *out)
{
    if (threadIdx.x == 0)
        *out += 1;
}

__global__ void wait_for_previous(volatile int *out)
{
    while (*out < int(blockIdx.x))
        ;
    __syncthreads();
    if (threadIdx.x == 0)
        *out = blockIdx.x + 1;
}

__global__ void wait_for_all(int *out)
{
    if (threadIdx.x == 0)
        for (atomicAdd(out, 1); atomicAdd(out, 0) < gridDim.x;)
            ;
    __syncthreads();
}

__global__ void take_ticket(int *out)
{
    if (atomicAdd(out + 1, 1) == 0)
        *out = blockIdx.x * blockDim.x + threadIdx.x;
}

__global__ void before_start(int *out)
{
    *out = out[-1];
}
__global__ void far_past_end(int *out)
{
    out[INT_MAX] = 1;
}
__global__ void misaligned(int *out)
{
    *(int4 *)out = __ldg((int4 *)(out + 6));
}
__global__ void traps(int *)
{
    __trap();
}
__global__ void asserts(int *out)
{
    assert(*out == 7);
}

__global__ void past_shared(int *)
{
    extern __shared__ int dynamic[];
    dynamic[threadIdx.x + 1] = 0;
}

__global__ void deadlocks(int *)
{
    if (threadIdx.x == 0)
        __syncwarp();
    __syncthreads();
}
