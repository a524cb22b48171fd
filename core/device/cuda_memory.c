/* Buffers with unmapped address space on both sides, so that a stray access faults. */
#include "device/cuda_device.h"

enum { LEAST_GUARD_BYTES = 256 << 20 };

/* An offset that wraps at 32 bits lands at most the buffer's own length before it. */
static size_t guard_bytes(size_t size)
{
    return size > LEAST_GUARD_BYTES ? size : LEAST_GUARD_BYTES;
}

static bool map(struct cuda_device *cuda, const CUmemAllocationProp *properties,
                CUdeviceptr address, size_t size, ako_error *err)
{
    CUmemGenericAllocationHandle memory;
    if (!CUDA_TRY(cuda->driver, err, MemCreate, &memory, size, properties, 0))
        return false;
    bool is_mapped = CUDA_TRY(cuda->driver, err, MemMap, address, size, 0, memory, 0);
    cuda->driver->MemRelease(memory); /* the mapping keeps it alive */
    if (!is_mapped)
        return false;
    CUmemAccessDesc access = {properties->location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    if (CUDA_TRY(cuda->driver, err, MemSetAccess, address, size, &access, 1))
        return true;
    cuda->driver->MemUnmap(address, size);
    return false;
}

static bool allocate(struct cuda_device *cuda, int64_t bytes, struct buffer *buffer, ako_error *err)
{
    CUmemAllocationProp properties = {
        .type = CU_MEM_ALLOCATION_TYPE_PINNED,
        .location = {.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = cuda->handle}};
    if (bytes < 0 || bytes > cuda->base.info.memory_bytes)
        return fail(err, AKO_NO_MEMORY, "it has %.1f GB",
                    (double)cuda->base.info.memory_bytes / 1e9);
    if (!cuda->granule && !CUDA_TRY(cuda->driver, err, MemGetAllocationGranularity, &cuda->granule,
                                    &properties, CU_MEM_ALLOC_GRANULARITY_MINIMUM))
        return false;
    size_t size =
        bytes ? (bytes + cuda->granule - 1) / cuda->granule * cuda->granule : cuda->granule;
    size_t guard = guard_bytes(size);
    CUdeviceptr start;
    if (!CUDA_TRY(cuda->driver, err, MemAddressReserve, &start, size + 2 * guard, 0, 0, 0))
        return false;
    if (!map(cuda, &properties, start + guard, size, err)) {
        cuda->driver->MemAddressFree(start, size + 2 * guard);
        return false;
    }
    *buffer = (struct buffer){(int64_t)(start + guard), (int64_t)size};
    return true;
}

bool cuda_allocate(struct device *device, int64_t bytes, struct buffer *buffer, ako_error *err)
{
    *buffer = (struct buffer){0};
    return allocate(cuda_of(device), bytes, buffer, err) ||
           fail_within(err, "cannot allocate %.3g GB on %s: ", (double)bytes / 1e9,
                       device->info.name);
}

void cuda_release(struct device *device, struct buffer *buffer)
{
    struct cuda_device *cuda = cuda_of(device);
    if (!buffer->address)
        return;
    size_t guard = guard_bytes(buffer->bytes);
    cuda->driver->StreamSynchronize(cuda->stream);
    cuda->driver->MemUnmap(buffer->address, buffer->bytes);
    cuda->driver->MemAddressFree(buffer->address - guard, buffer->bytes + 2 * guard);
    *buffer = (struct buffer){0};
}

bool cuda_fill(struct device *device, int64_t address, int byte, int64_t bytes, ako_error *err)
{
    struct cuda_device *cuda = cuda_of(device);
    return bytes == 0 ||
           CUDA_TRY(cuda->driver, err, MemsetD8Async, address, byte, bytes, cuda->stream);
}

bool cuda_write(struct device *device, int64_t to, const void *from, int64_t bytes, ako_error *err)
{
    struct cuda_device *cuda = cuda_of(device);
    return bytes == 0 ||
           (CUDA_TRY(cuda->driver, err, MemcpyHtoDAsync, to, from, bytes, cuda->stream) &&
            CUDA_TRY(cuda->driver, err, StreamSynchronize, cuda->stream));
}

bool cuda_read(struct device *device, void *to, int64_t from, int64_t bytes, ako_error *err)
{
    struct cuda_device *cuda = cuda_of(device);
    return (bytes == 0 ||
            CUDA_TRY(cuda->driver, err, MemcpyDtoHAsync, to, from, bytes, cuda->stream)) &&
           CUDA_TRY(cuda->driver, err, StreamSynchronize, cuda->stream);
}
