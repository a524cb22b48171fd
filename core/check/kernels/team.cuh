// The threads that share one reduction. Follows format.cuh.

// One thread alone.
struct ako_alone {
    AKO_INLINE int rank() const { return 0; }
    AKO_INLINE int size() const { return 1; }
    template <class Value, class Join> AKO_INLINE Value join(Value value, Join) const
    {
        return value;
    }
};

// The threads along x: a power of two up to a warp, or a whole block of up to 16 warps.
struct ako_together {
    AKO_INLINE int rank() const { return threadIdx.x; }
    AKO_INLINE int size() const { return blockDim.x; }

    // Gives every thread the same bits, provided that `join` commutes.
    template <class Value, class Join> AKO_INLINE Value join(Value value, Join join) const
    {
        unsigned lanes = blockDim.x < 32 ? blockDim.x : 32;
        unsigned mask = ~0u >> (32 - lanes) << threadIdx.y * lanes % 32;
        for (int distance = lanes / 2; distance > 0; distance /= 2)
            value = join(value, exchange(value, mask, distance));
        if (blockDim.x <= 32)
            return value;
        __shared__ long long memory[16 * sizeof(Value) / 8];
        Value *warps = (Value *)memory;
        __syncthreads();
        if (threadIdx.x % 32 == 0)
            warps[threadIdx.x / 32] = value;
        __syncthreads();
        value = warps[0];
        for (unsigned warp = 1; warp < blockDim.x / 32; warp++)
            value = join(value, warps[warp]);
        return value;
    }

  private:
    template <class Value>
    AKO_INLINE static Value exchange(Value value, unsigned mask, int distance)
    {
        unsigned words[sizeof(Value) / 4];
        memcpy(words, &value, sizeof value);
#pragma unroll
        for (unsigned i = 0; i < sizeof(Value) / 4; i++)
            words[i] = __shfl_xor_sync(mask, words[i], distance);
        memcpy(&value, words, sizeof value);
        return value;
    }
};

namespace ako_maths
{
// Whether it is the oracle's type for a sum, which remembers its terms.
template <class Value> constexpr bool ako_is_total = false;
} // namespace ako_maths
