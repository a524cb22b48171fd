// Stands in for <stdint.h>, <limits.h> and their kin, which NVRTC lacks.
#include <cuda/std/climits>
#include <cuda/std/cstdint>
namespace std
{
using ::int16_t, ::int32_t, ::int64_t, ::int8_t, ::intptr_t, ::ptrdiff_t, ::size_t;
using ::uint16_t, ::uint32_t, ::uint64_t, ::uint8_t, ::uintptr_t;
} // namespace std
