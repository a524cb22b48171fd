/* Written by ako export: tuned kernels that need only the CUDA driver. Link with -lcuda.
 *
 * An op's function queues one call on `stream`. It neither allocates nor waits, works under graph
 * capture, and may be called from several threads. Besides the driver's own results, it returns
 *   CUDA_ERROR_INVALID_VALUE  for sizes, scalars, layouts or overlaps that the op does not take,
 *                             and for too little scratch
 *   CUDA_ERROR_NOT_SUPPORTED  for a call that no exported kernel was validated for
 * Its _scratch function gives the bytes of device memory that the same call needs, often none. */
#ifndef PREFIX_EXPORT_H
#define PREFIX_EXPORT_H

#include <cuda.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define PREFIX_MODEL @MODEL@

typedef struct PREFIX_module PREFIX_module;

/* Loads the kernels into the current context, where they must then be launched. On a GPU other than
 * PREFIX_MODEL, returns CUDA_ERROR_NO_BINARY_FOR_GPU. */
CUresult PREFIX_load(PREFIX_module **kernels);
/* Takes NULL. */
void PREFIX_unload(PREFIX_module *kernels);

typedef struct PREFIX_tensor {
    const void *data;
    int64_t strides[5]; /* of the outer dimensions, in elements; 0 means no padding */
} PREFIX_tensor;
@OPS@
#ifdef __cplusplus
}
#endif

#endif
