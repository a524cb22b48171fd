// The kernel by which `ako doctor` proves that a device works.
#include <cuda_bf16.h>
#include <type_traits>

extern "C" __global__ void kernel(int *answer, int question)
{
    *answer = (int)__bfloat162float(__float2bfloat16(question + 1.0f));
}
