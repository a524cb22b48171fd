/* Loads and launches kernels. */
#include "device/cuda_device.h"

enum { HOPPER_SM = 90 }; /* the first with clusters and dependent launch */

bool cuda_load(struct device *device, const char *path, void **module, ako_error *err)
{
    return CUDA_TRY(cuda_of(device)->driver, err, ModuleLoad, (CUmodule *)module, path) ||
           fail_within(err, "cannot load %s: ", path);
}

void cuda_unload(struct device *device, void *module)
{
    struct cuda_device *cuda = cuda_of(device);
    if (!module)
        return;
    if (cuda->stream)
        cuda->driver->StreamSynchronize(cuda->stream);
    cuda->driver->ModuleUnload(module);
}

bool cuda_function(struct device *device, void *module, const char *symbol, void **function,
                   ako_error *err)
{
    const struct cuda_driver *driver = cuda_of(device)->driver;
    CUfunction found;
    int static_bytes;
    if (!CUDA_TRY(driver, err, ModuleGetFunction, &found, module, symbol) ||
        !CUDA_TRY(driver, err, FuncGetAttribute, &static_bytes, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES,
                  found) ||
        !CUDA_TRY(driver, err, FuncSetAttribute, found,
                  CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                  (int)device->info.shared_bytes - static_bytes) ||
        (device->info.sm >= HOPPER_SM &&
         !CUDA_TRY(driver, err, FuncSetAttribute, found,
                   CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1)))
        return fail_within(err, "kernel %s: ", symbol);
    *function = found;
    return true;
}

/* Tells a launch that the card is too small for from one that is at fault. */
static bool fail_launch(struct device *device, const struct launch *launch, CUresult result,
                        ako_error *err)
{
    const struct cuda_driver *driver = cuda_of(device)->driver;
    unsigned threads = launch->block[0] * launch->block[1] * launch->block[2];
    int most;
    if (result == CUDA_ERROR_INVALID_VALUE || result == CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES) {
        if (driver->FuncGetAttribute(&most, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK,
                                     launch->function) == CUDA_SUCCESS &&
            threads > (unsigned)most)
            return fail(err, AKO_RULED_OUT,
                        "its registers or launch bounds allow %d threads in a block, not %u", most,
                        threads);
        if (driver->FuncGetAttribute(&most, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                     launch->function) == CUDA_SUCCESS &&
            launch->shared_bytes > (unsigned)most)
            return fail(err, AKO_RULED_OUT, "it needs %u bytes of shared memory, and %s has %d",
                        launch->shared_bytes, device->info.name, most);
    }
    cuda_fail(driver, result, "cuLaunchKernelEx", err);
    if (err &&
        (result == CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES || result == CUDA_ERROR_INVALID_CLUSTER_SIZE))
        err->status = AKO_RULED_OUT;
    return false;
}

/* The copy engine only moves elements, so an unsigned type of the same size stands for each. */
static bool encode_map(struct device *device, const struct tensor_map *map, CUtensorMap *encoded,
                       ako_error *err)
{
    static const CUtensorMapDataType types[] = {[1] = CU_TENSOR_MAP_DATA_TYPE_UINT8,
                                                [2] = CU_TENSOR_MAP_DATA_TYPE_UINT16,
                                                [4] = CU_TENSOR_MAP_DATA_TYPE_UINT32,
                                                [8] = CU_TENSOR_MAP_DATA_TYPE_UINT64};
    static const CUtensorMapSwizzle swizzles[] = {[0] = CU_TENSOR_MAP_SWIZZLE_NONE,
                                                  [1] = CU_TENSOR_MAP_SWIZZLE_32B,
                                                  [2] = CU_TENSOR_MAP_SWIZZLE_64B,
                                                  [4] = CU_TENSOR_MAP_SWIZZLE_128B};
    static const cuuint32_t steps[MAX_MAP_RANK] = {1, 1, 1, 1, 1};
    void *address = (void *)map->address; /* NOLINT(performance-no-int-to-ptr) */
    return CUDA_TRY(cuda_of(device)->driver, err, TensorMapEncodeTiled, encoded,
                    types[map->element_bytes], map->rank, address, map->sizes, map->stride_bytes,
                    map->box, steps, CU_TENSOR_MAP_INTERLEAVE_NONE,
                    swizzles[map->swizzle_bytes / 32], CU_TENSOR_MAP_L2_PROMOTION_L2_128B,
                    CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
}

bool cuda_launch(struct device *device, const struct launch *launch, CUstream stream,
                 ako_error *err)
{
    if (launch->routine)
        return cublaslt_launch(launch, stream, err);
    CUlaunchAttribute attributes[2];
    unsigned count = 0;
    if (launch->cluster[0] * launch->cluster[1] * launch->cluster[2] > 1) {
        if (device->info.sm < HOPPER_SM)
            return fail(err, AKO_RULED_OUT, "clusters need sm_90, and %s is sm_%d",
                        device->info.name, device->info.sm);
        attributes[count++] = (CUlaunchAttribute){
            .id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION,
            .value.clusterDim = {launch->cluster[0], launch->cluster[1], launch->cluster[2]}};
    }
    if (launch->chained && device->info.sm >= HOPPER_SM)
        attributes[count++] =
            (CUlaunchAttribute){.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
                                .value.programmaticStreamSerializationAllowed = 1};
    CUlaunchConfig config = {launch->grid[0],           launch->grid[1],
                             launch->grid[2],           launch->block[0],
                             launch->block[1],          launch->block[2],
                             launch->shared_bytes,      stream,
                             count ? attributes : NULL, count};
    void *args[MAX_ARGS];
    for (int i = 0; i < launch->arg_count; i++)
        args[i] = (void *)(launch->arg_bytes + launch->arg_offsets[i]);
    _Alignas(128) CUtensorMap maps[MAX_MAPS];
    for (int i = 0; i < launch->map_count; i++) {
        if (!encode_map(device, args[launch->map_args[i]], &maps[i], err))
            return false;
        args[launch->map_args[i]] = &maps[i];
    }
    CUresult result = cuda_of(device)->driver->LaunchKernelEx(
        &config, launch->function, launch->arg_count ? args : NULL, NULL);
    return result == CUDA_SUCCESS || fail_launch(device, launch, result, err);
}
