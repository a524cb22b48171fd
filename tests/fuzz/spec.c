#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *path = fuzz_file(data, size);
    ako_error err = {0};
    /* This variant replaces the spec's own, so that no path in the input is opened. */
    g_autoptr(spec_t) spec = spec_load(path, WORDS("tests/specs/features.cu"), &err);
    fuzz_check(spec, &err);
    return 0;
}
