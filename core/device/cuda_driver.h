/* The CUDA driver behind a table, so that ako starts without it and tests can stand in for it. */
#pragma once
#include "base/error.h"
#include <cudaTypedefs.h>

/* Each call at the version whose signature ako uses; a CUDA 12.0 driver has them all. The table's
 * members lack the "cu", because cuda.h redefines some of the full names. */
#define CUDA_CALLS(X)                                                                              \
    X(Init, 2000)                                                                                  \
    X(DriverGetVersion, 2020)                                                                      \
    X(GetErrorName, 6000)                                                                          \
    X(GetErrorString, 6000)                                                                        \
    X(DeviceGet, 2000)                                                                             \
    X(DeviceGetCount, 2000)                                                                        \
    X(DeviceGetName, 2000)                                                                         \
    X(DeviceGetUuid, 11040)                                                                        \
    X(DeviceTotalMem, 3020)                                                                        \
    X(DeviceGetAttribute, 2000)                                                                    \
    X(DevicePrimaryCtxRetain, 7000)                                                                \
    X(DevicePrimaryCtxRelease, 11000)                                                              \
    X(CtxSetCurrent, 4000)                                                                         \
    X(CtxGetCurrent, 4000)                                                                         \
    X(CtxPushCurrent, 4000)                                                                        \
    X(CtxPopCurrent, 4000)                                                                         \
    X(CtxGetDevice, 2000)                                                                          \
    X(CtxGetId, 12000)                                                                             \
    X(StreamCreate, 2000)                                                                          \
    X(StreamDestroy, 4000)                                                                         \
    X(StreamSynchronize, 2000)                                                                     \
    X(StreamBeginCapture, 10010)                                                                   \
    X(StreamEndCapture, 10000)                                                                     \
    X(StreamIsCapturing, 10000)                                                                    \
    X(ThreadExchangeStreamCaptureMode, 10010)                                                      \
    X(EventCreate, 2000)                                                                           \
    X(EventDestroy, 4000)                                                                          \
    X(EventRecord, 2000)                                                                           \
    X(EventSynchronize, 2000)                                                                      \
    X(EventElapsedTime, 2000)                                                                      \
    X(MemGetAllocationGranularity, 10020)                                                          \
    X(MemAddressReserve, 10020)                                                                    \
    X(MemAddressFree, 10020)                                                                       \
    X(MemCreate, 10020)                                                                            \
    X(MemRelease, 10020)                                                                           \
    X(MemMap, 10020)                                                                               \
    X(MemUnmap, 10020)                                                                             \
    X(MemSetAccess, 10020)                                                                         \
    X(MemsetD8Async, 3020)                                                                         \
    X(MemcpyHtoDAsync, 3020)                                                                       \
    X(MemcpyDtoHAsync, 3020)                                                                       \
    X(ModuleLoad, 2000)                                                                            \
    X(ModuleUnload, 2000)                                                                          \
    X(ModuleGetFunction, 2000)                                                                     \
    X(FuncGetAttribute, 2020)                                                                      \
    X(FuncSetAttribute, 9000)                                                                      \
    X(TensorMapEncodeTiled, 12000)                                                                 \
    X(LaunchKernelEx, 11060)                                                                       \
    X(GraphInstantiateWithFlags, 11040)                                                            \
    X(GraphUpload, 11010)                                                                          \
    X(GraphLaunch, 10000)                                                                          \
    X(GraphDestroy, 10000)                                                                         \
    X(GraphExecDestroy, 10000)

struct cuda_driver {
#define X(name, version) PFN_cu##name##_v##version name;
    CUDA_CALLS(X)
#undef X
};

/* Loads and initialises the driver, once for the process. Without one, or without a GPU, returns
 * NULL with AKO_UNAVAILABLE. Thread-safe. */
const struct cuda_driver *cuda_driver(ako_error *err);

/* Sets err from a call's result: AKO_NO_MEMORY or AKO_FAULT. Returns false. */
bool cuda_fail(const struct cuda_driver *driver, CUresult result, const char *call, ako_error *err);

/* Makes a call of the table and returns whether it succeeded. */
#define CUDA_TRY(driver, err, name, ...)                                                           \
    __extension__({                                                                                \
        CUresult result_ = (driver)->name(__VA_ARGS__);                                            \
        result_ == CUDA_SUCCESS || cuda_fail(driver, result_, "cu" #name, err);                    \
    })
