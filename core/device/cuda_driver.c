#include "device/cuda_driver.h"
#include <dlfcn.h>
#include <pthread.h>
#include <stddef.h>

static const struct {
    const char *name;
    int version;
    size_t offset;
} calls[] = {
#define X(name, version) {"cu" #name, version, offsetof(struct cuda_driver, name)},
    CUDA_CALLS(X)
#undef X
};

bool cuda_fail(const struct cuda_driver *driver, CUresult result, const char *call, ako_error *err)
{
    const char *name = NULL, *text = NULL;
    driver->GetErrorName(result, &name);
    driver->GetErrorString(result, &text);
    return fail(err, result == CUDA_ERROR_OUT_OF_MEMORY ? AKO_NO_MEMORY : AKO_FAULT,
                "%s (%s in %s)", text ? text : "unknown error", name ? name : "no name", call);
}

static bool resolve(void *library, struct cuda_driver *driver, ako_error *err)
{
    PFN_cuGetProcAddress_v12000 find = dlsym(library, "cuGetProcAddress_v2");
    if (!find)
        return fail(err, AKO_UNAVAILABLE, "the NVIDIA driver is older than CUDA 12.0");
    for (size_t i = 0; i < sizeof calls / sizeof *calls; i++) {
        void **slot = (void **)((char *)driver + calls[i].offset);
        CUdriverProcAddressQueryResult status;
        if (find(calls[i].name, slot, calls[i].version, CU_GET_PROC_ADDRESS_LEGACY_STREAM,
                 &status) != CUDA_SUCCESS ||
            !*slot)
            return fail(err, AKO_UNAVAILABLE, "libcuda.so.1 lacks %s", calls[i].name);
    }
    return true;
}

/* The library is never unloaded: it starts threads of its own. */
static bool load(struct cuda_driver *driver, ako_error *err)
{
    void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return fail(err, AKO_UNAVAILABLE, "no NVIDIA driver (%s)", dlerror());
    return resolve(library, driver, err) && CUDA_TRY(driver, err, Init, 0);
}

const struct cuda_driver *cuda_driver(ako_error *err)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static struct cuda_driver driver;
    static bool is_loaded;
    if (__atomic_load_n(&is_loaded, __ATOMIC_ACQUIRE))
        return &driver;
    pthread_mutex_lock(&lock);
    bool ok = is_loaded || load(&driver, err);
    __atomic_store_n(&is_loaded, ok, __ATOMIC_RELEASE);
    pthread_mutex_unlock(&lock);
    if (!ok && err)
        error_set(err, AKO_UNAVAILABLE,
                  "no usable GPU: %s; to run kernels on the CPU instead, pass --device cpu",
                  err->message);
    return ok ? &driver : NULL;
}
