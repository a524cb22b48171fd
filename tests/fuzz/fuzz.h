/* What the libFuzzer targets share. They run from the repository's root. */
#pragma once
#include "spec/spec.h"
#include "spec/text.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* The op against which expressions, shapes and variants are read. */
static inline const struct spec *fuzz_spec(void)
{
    static struct spec *spec;
    if (!spec)
        spec = spec_load("tests/specs/features.yaml", NULL, NULL);
    g_assert_nonnull(spec);
    return spec;
}

/* Writes the input beside the program, and returns the path. The caller g_frees it. */
static inline char *fuzz_file(const uint8_t *data, size_t size)
{
    g_autofree char *self = g_file_read_link("/proc/self/exe", NULL);
    char *path = g_strconcat(self, ".input", NULL);
    g_assert_true(g_file_set_contents_full(path, size ? (const char *)data : "", (gssize)size,
                                           G_FILE_SET_CONTENTS_NONE, 0600, NULL));
    return path;
}

/* Whatever is refused must be refused as bad input, with a reason. */
static inline void fuzz_check(bool accepted, const ako_error *err)
{
    g_assert_true(accepted || (err->status == AKO_BAD_INPUT && *err->message));
}
