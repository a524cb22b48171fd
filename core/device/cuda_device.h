/* The CUDA device's insides. Without `start`, its load, unload and function act on the calling
 * thread's context, and cuda_launch takes any stream: that is how libako uses it. */
#pragma once
#include "device/cuda_driver.h"
#include "device/device.h"

struct cuda_device {
    struct device base;
    const struct cuda_driver *driver;
    CUdevice handle;
    CUcontext context; /* this and the rest are set by `start` */
    CUstream stream;
    CUevent events[2];
    size_t granule;
};

static inline struct cuda_device *cuda_of(struct device *device)
{
    return (struct cuda_device *)device;
}

bool cuda_allocate(struct device *device, int64_t bytes, struct buffer *buffer, ako_error *err);
void cuda_release(struct device *device, struct buffer *buffer);
bool cuda_fill(struct device *device, int64_t address, int byte, int64_t bytes, ako_error *err);
bool cuda_write(struct device *device, int64_t to, const void *from, int64_t bytes, ako_error *err);
bool cuda_read(struct device *device, void *to, int64_t from, int64_t bytes, ako_error *err);

bool cuda_load(struct device *device, const char *path, void **module, ako_error *err);
void cuda_unload(struct device *device, void *module);
bool cuda_function(struct device *device, void *module, const char *symbol, void **function,
                   ako_error *err);
bool cublaslt_load(struct device *device, enum routine routine, void **function, ako_error *err);
bool cublaslt_launch(const struct launch *launch, CUstream stream, ako_error *err);
bool cuda_launch(struct device *device, const struct launch *launch, CUstream stream,
                 ako_error *err);
