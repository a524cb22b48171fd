/* How threads work together: barriers, warp functions, atomics, loads and cooperative groups. */
#pragma once

inline void __syncthreads() { ako_host::barrier(false); }
inline int __syncthreads_count(int vote) { return ako_host::barrier(vote).yes; }
inline int __syncthreads_or(int vote) { return __syncthreads_count(vote) != 0; }
inline int __syncthreads_and(int vote) { return !__syncthreads_or(!vote); }
inline void __threadfence() { ako_host::fence(true); }
inline void __threadfence_block() { ako_host::fence(false); }
inline void __threadfence_system() { ako_host::fence(true); }
inline void __nanosleep(unsigned) { ako_host::poll(); }
inline long long clock64() { return __builtin_ia32_rdtsc(); }
[[noreturn]] inline void __trap() { ako_host::fault("trap"); }
inline void cudaGridDependencySynchronize() {}
inline void cudaTriggerProgrammaticLaunchCompletion() {}

namespace ako_host
{
inline int lane() { return ako_thread_rank % 32; }

/* A source outside the caller's group of `width` lanes is the caller. */
template <class V>
inline auto shuffle(unsigned mask, V value, int source, int width, bool earlier_too = false)
{
    using Promoted = std::conditional_t<std::is_integral_v<V> && sizeof(V) < 4, int, V>;
    static_assert(sizeof(V) <= 8);
    int first = lane() & -width;
    if (source >= first + width || (source < first && !earlier_too))
        source = lane();
    return bits_as<Promoted>(exchange(mask, bits_as<uint64_t>(Promoted(value)), source).value);
}

/* Calls visit(lane, that lane's value) for each lane that takes part. */
template <class V, class Visit> inline void gather(unsigned mask, V value, Visit visit)
{
    for (unsigned rest = exchange(mask, 0, 0).lanes; rest; rest &= rest - 1)
        visit(__builtin_ctz(rest), shuffle(mask, value, __builtin_ctz(rest), 32));
}

/* Uninstrumented, so that no other thread can run between the load and the store. */
template <class V, class Change>
__attribute__((no_sanitize("thread"))) V update(V *at, Change change)
{
    V old = *at;
    *at = change(old);
    signal(at);
    poll();
    return old;
}
} // namespace ako_host

inline unsigned __activemask() { return ako_host::active_lanes(); }
inline void __syncwarp(unsigned mask = ~0U) { ako_host::exchange(mask, 0, 0); }
inline unsigned __ballot_sync(unsigned mask, int vote)
{
    return ako_host::exchange(mask, vote, 0).ballot;
}
inline int __any_sync(unsigned mask, int vote) { return __ballot_sync(mask, vote) != 0; }
inline int __all_sync(unsigned mask, int vote) { return !__any_sync(mask, !vote); }
inline int __uni_sync(unsigned mask, int vote)
{
    return __all_sync(mask, vote) | !__any_sync(mask, vote);
}

#define AKO_SHUFFLE(name, ...)                                                                     \
    template <class V> inline auto name(unsigned mask, V value, int by, int width = 32)            \
    {                                                                                              \
        int lane = ako_host::lane();                                                               \
        return ako_host::shuffle(mask, value, __VA_ARGS__);                                        \
    }
AKO_SHUFFLE(__shfl_sync, (lane & -width) | (by & (width - 1)), width)
AKO_SHUFFLE(__shfl_up_sync, lane - (by & 31), width)
AKO_SHUFFLE(__shfl_down_sync, lane + (by & 31), width)
AKO_SHUFFLE(__shfl_xor_sync, lane ^ (by & 31), width, true)

template <class V> unsigned __match_any_sync(unsigned mask, V value)
{
    unsigned same = 0;
    uint64_t bits = ako_host::bits_as<uint64_t>(value);
    ako_host::gather(mask, bits,
                     [&](int lane, uint64_t other) { same |= unsigned(other == bits) << lane; });
    return same;
}

template <class V> unsigned __match_all_sync(unsigned mask, V value, int *all)
{
    *all = __match_any_sync(mask, value) == __ballot_sync(mask, 1);
    return *all ? mask : 0;
}

#define AKO_REDUCE(name, ...)                                                                      \
    template <class V> V __reduce_##name##_sync(unsigned mask, V a)                                \
    {                                                                                              \
        ako_host::gather(mask, a,                                                                  \
                         [&](int lane, V b) { a = lane == ako_host::lane() ? a : __VA_ARGS__; });  \
        return a;                                                                                  \
    }
AKO_REDUCE(add, a + b)
AKO_REDUCE(min, min(a, b))
AKO_REDUCE(max, max(a, b))
AKO_REDUCE(and, a &b)
AKO_REDUCE(or, a | b)
AKO_REDUCE(xor, a ^ b)

#define AKO_ATOMIC_IN_SCOPE(name, ...)                                                             \
    template <class V> inline V name(V *at, ako_host::same<V> b, ako_host::same<V> c = V())        \
    {                                                                                              \
        return ako_host::update(at, [=](V a) { return V(__VA_ARGS__); });                          \
    }
#define AKO_ATOMIC(name, ...)                                                                      \
    AKO_ATOMIC_IN_SCOPE(name, __VA_ARGS__)                                                         \
    AKO_ATOMIC_IN_SCOPE(name##_block, __VA_ARGS__) AKO_ATOMIC_IN_SCOPE(name##_system, __VA_ARGS__)
AKO_ATOMIC(atomicAdd, a + b)
AKO_ATOMIC(atomicSub, a - b)
AKO_ATOMIC(atomicExch, b)
AKO_ATOMIC(atomicMin, min(a, b))
AKO_ATOMIC(atomicMax, max(a, b))
AKO_ATOMIC(atomicAnd, a &b)
AKO_ATOMIC(atomicOr, a | b)
AKO_ATOMIC(atomicXor, a ^ b)
AKO_ATOMIC(atomicInc, a >= b ? 0 : a + 1)
AKO_ATOMIC(atomicDec, a == 0 || a > b ? b : a - 1)
AKO_ATOMIC(atomicCAS, a == b ? c : a)

template <class V> inline V __ldg(const V *at) { return *at; }
template <class V> inline V __ldca(const V *at) { return *at; }
template <class V> inline V __ldcs(const V *at) { return *at; }
template <class V> inline V __ldlu(const V *at) { return *at; }
template <class V> inline V __ldcg(const V *at) { return ako_host::poll(), *at; }
template <class V> inline V __ldcv(const V *at) { return ako_host::poll(), *at; }
template <class V> inline void __stwb(V *at, ako_host::same<V> value) { *at = value; }
template <class V> inline void __stcg(V *at, ako_host::same<V> value) { *at = value; }
template <class V> inline void __stcs(V *at, ako_host::same<V> value) { *at = value; }
template <class V> inline void __stwt(V *at, ako_host::same<V> value) { *at = value; }

/* An asynchronous copy is done at once. */
inline void __pipeline_memcpy_async(void *to, const void *from, size_t bytes, size_t zeros = 0)
{
    if ((uintptr_t(to) | uintptr_t(from)) % bytes)
        ako_host::fault("misaligned address");
    for (size_t i = 0; i < bytes; i++)
        static_cast<char *>(to)[i] = i < bytes - zeros ? static_cast<const char *>(from)[i] : 0;
}
inline void __pipeline_commit() {}
inline void __pipeline_wait_prior(size_t) {}

namespace cooperative_groups
{
struct thread_block {
    static void sync() { __syncthreads(); }
    static unsigned thread_rank() { return ako_thread_rank; }
    static unsigned size() { return blockDim.x * blockDim.y * blockDim.z; }
    static unsigned num_threads() { return size(); }
    static dim3 group_index() { return blockIdx; }
    static dim3 thread_index() { return threadIdx; }
    static dim3 group_dim() { return blockDim; }
    static dim3 dim_threads() { return blockDim; }
};

struct grid_group {
    static uint64_t block_rank()
    {
        return (uint64_t(blockIdx.z) * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
    }
    static uint64_t num_blocks() { return uint64_t(gridDim.x) * gridDim.y * gridDim.z; }
    static uint64_t thread_rank() { return block_rank() * thread_block::size() + ako_thread_rank; }
    static uint64_t size() { return num_blocks() * thread_block::size(); }
    static uint64_t num_threads() { return size(); }
};

template <unsigned N, class Parent = void> struct thread_block_tile {
    static_assert(N <= 32, "the CPU device has no tiles wider than a warp");
    unsigned parent_size;
    thread_block_tile(unsigned parent_size) : parent_size(parent_size) {}
    template <class Other>
    thread_block_tile(thread_block_tile<N, Other> other) : parent_size(other.parent_size)
    {
    }
    static unsigned first() { return ako_host::lane() & -N; }
    static unsigned mask() { return ~0U >> (32 - N) << first(); }
    static void sync() { __syncwarp(mask()); }
    static unsigned thread_rank() { return ako_thread_rank % N; }
    static constexpr unsigned size() { return N; }
    static constexpr unsigned num_threads() { return N; }
    unsigned meta_group_rank() const { return ako_thread_rank % parent_size / N; }
    unsigned meta_group_size() const { return (parent_size + N - 1) / N; }
    template <class V> static V shfl(V a, int by) { return __shfl_sync(mask(), a, by, N); }
    template <class V> static V shfl_up(V a, int by) { return __shfl_up_sync(mask(), a, by, N); }
    template <class V> static V shfl_down(V a, int by)
    {
        return __shfl_down_sync(mask(), a, by, N);
    }
    template <class V> static V shfl_xor(V a, int by) { return __shfl_xor_sync(mask(), a, by, N); }
    static int any(int vote) { return __any_sync(mask(), vote); }
    static int all(int vote) { return __all_sync(mask(), vote); }
    static unsigned ballot(int vote) { return __ballot_sync(mask(), vote) >> first(); }
};

inline thread_block this_thread_block() { return {}; }
inline grid_group this_grid() { return {}; }
template <class Group> void sync(const Group &group) { group.sync(); }
template <unsigned N, class Parent>
thread_block_tile<N, Parent> tiled_partition(const Parent &parent)
{
    return parent.size();
}

template <class V> struct plus {
    V operator()(V a, V b) const { return a + b; }
};
template <class V> struct less {
    V operator()(V a, V b) const { return b < a ? b : a; }
};
template <class V> struct greater {
    V operator()(V a, V b) const { return a < b ? b : a; }
};

template <class Tile, class V, class Combine> V reduce(const Tile &tile, V value, Combine combine)
{
    for (int by = Tile::size() / 2; by; by /= 2)
        value = combine(value, tile.shfl_xor(value, by));
    return value;
}
} // namespace cooperative_groups
