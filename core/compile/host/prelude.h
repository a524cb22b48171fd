/* CUDA C++ as the host compiler sees it. This comes before every kernel, precompiled. */
#pragma once
#include "runtime.h"
#include <assert.h>
#include <float.h>
#include <limits.h>
#include <limits>
#include <math.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <type_traits>
#include <utility>

#define AKO_CPU 1
#define __CUDACC__ 1
#define __CUDA_ARCH__ 800

#define __host__
#define __device__
#define __global__
#define __constant__
#define __grid_constant__
#define __noinline__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __maxnreg__(...)
#define __builtin_assume(...) ((void)0)
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __shared__ thread_local __attribute__((aligned(16)))

namespace cuda::std
{
using namespace ::std;
}

#define AKO_VECTORS(name, E)                                                                       \
    struct name##1 { E x; };                                                                       \
    struct alignas(2 * sizeof(E)) name##2 { E x, y; };                                             \
    struct name##3 { E x, y, z; };                                                                 \
    struct alignas(sizeof(E) < 4 ? 4 * sizeof(E) : 16) name##4 { E x, y, z, w; };                  \
    inline name##1 make_##name##1(E x) { return {x}; }                                             \
    inline name##2 make_##name##2(E x, E y) { return {x, y}; }                                     \
    inline name##3 make_##name##3(E x, E y, E z) { return {x, y, z}; }                             \
    inline name##4 make_##name##4(E x, E y, E z, E w) { return {x, y, z, w}; }
AKO_VECTORS(char, signed char)
AKO_VECTORS(uchar, unsigned char)
AKO_VECTORS(short, short)
AKO_VECTORS(ushort, unsigned short)
AKO_VECTORS(int, int)
AKO_VECTORS(uint, unsigned)
AKO_VECTORS(long, long)
AKO_VECTORS(ulong, unsigned long)
AKO_VECTORS(longlong, long long)
AKO_VECTORS(ulonglong, unsigned long long)
AKO_VECTORS(float, float)
AKO_VECTORS(double, double)

struct dim3 {
    unsigned x, y, z;
    constexpr dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
    constexpr dim3(uint3 v) : x(v.x), y(v.y), z(v.z) {}
};

/* The scheduler changes these, but no thread sees them change. */
#pragma GCC visibility push(hidden)
extern const uint3 threadIdx, blockIdx, blockDim, gridDim;
extern const unsigned ako_thread_rank;
extern const cpu_arguments ako_arguments;
#pragma GCC visibility pop
constexpr int warpSize = 32;

namespace ako_host
{
template <class To, class From> inline To bits_as(const From &from)
{
    To to{};
    __builtin_memcpy((void *)&to, &from, sizeof to < sizeof from ? sizeof to : sizeof from);
    return to;
}

/* Keeps a parameter out of template deduction. */
template <class V> using same = typename std::enable_if<true, V>::type;

template <class V> inline V read_argument(int index)
{
    V value;
    __builtin_memcpy((void *)&value, &ako_arguments.bytes[ako_arguments.offsets[index]],
                     sizeof value);
    return value;
}

template <auto kernel, class = decltype(kernel)> struct entry;
template <auto kernel, bool never_throws, class... Parameters>
struct entry<kernel, void (*)(Parameters...) noexcept(never_throws)> {
    template <size_t... index> static void call(std::index_sequence<index...>)
    {
        kernel(read_argument<Parameters>(index)...);
    }
    static void thread() { call(std::index_sequence_for<Parameters...>()); }
    static constexpr cpu_kernel value = {run, abandon, thread, sizeof...(Parameters)};
};
} // namespace ako_host

#define AKO_HOST_ENTRY(symbol, ...)                                                                \
    extern "C" __attribute__((visibility("default"))) const cpu_kernel symbol =                    \
        ako_host::entry<&__VA_ARGS__>::value;

/* For a module that orders memory in a branch that only a GPU takes: each signal is then a fence. */
#define AKO_HOST_UNSEEN_FENCES bool ako_has_unseen_fences = true;

#include "maths.h"
#include "narrow.h"
#include "threads.h"
