#include "tests/fuzz/fuzz.h"

/* Headers are opened, so inputs are left out in which a path could lead out of the checkout. */
static bool may_leave(const uint8_t *data, size_t size)
{
    static GRegex *outside; /* "..", an escape, or a slash that starts a name */
    if (!outside)
        outside = g_regex_new("\\.\\.|\\\\|(?<![\\w*/])/++(?![* ])|[\"'<:,\\[-]\\s*/(?!\\*)",
                              G_REGEX_RAW, 0, NULL);
    return size > 0 &&
           g_regex_match_full(outside, (const char *)data, (gssize)size, 0, 0, NULL, NULL);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (may_leave(data, size))
        return 0;
    g_autofree char *path = fuzz_file(data, size);
    ako_error err = {0};
    g_autoptr(variant_t) variant = variant_load(fuzz_spec(), path, &err);
    fuzz_check(variant, &err);
    return 0;
}
