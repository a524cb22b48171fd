#include "tests/fake_cuda/fake_cuda.h"
#include "base/paths.h"
#include <dlfcn.h>
#include <glib.h>

struct fake_cuda *fake_cuda_load(void)
{
    g_autofree char *program = paths_program();
    g_autofree char *path = g_canonicalize_filename("../../tests/fake_cuda/libcuda.so.1", program);
    void *library = dlopen(path, RTLD_NOW);
    if (!library)
        g_error("%s", dlerror());
    return dlsym(library, "fake_cuda");
}
