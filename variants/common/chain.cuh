/* Programmatic dependent launch. These do nothing in an ordinary launch or before sm_90. */
#pragma once

/* Lets the next kernel start. It still waits for all of this one before it touches its results. */
__device__ __forceinline__ void chain_signal()
{
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.launch_dependents;");
#endif
}

/* Waits for the kernel before. Until then only `constant` tensors may be read, and none written. */
__device__ __forceinline__ void chain_wait()
{
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}
