#include "compile/headers.h"
#include "base/embed.h"
#include <stdbool.h>

EMBED(dtype_header, "core/base/dtype.h");
EMBED(basics_header, "core/compile/device/basics.cuh");
EMBED(integers_header, "core/compile/device/integers.cuh");
EMBED(reals_header, "core/compile/device/reals.cuh");
EMBED(traits_header, "core/compile/device/traits.cuh");
EMBED(library_header, "core/compile/device/library.cuh");

static const struct {
    const char *text, *names;
    bool from_libcudacxx;
} GROUPS[] = {
    {dtype_header, HEADER_DTYPE_NAME, false},
    {basics_header,
     "assert.h cassert stdbool.h stddef.h cstddef stdio.h cstdio stdlib.h cstdlib string.h cstring "
     "initializer_list",
     false},
    {integers_header, "stdint.h cstdint inttypes.h cinttypes limits.h climits", false},
    {reals_header, "math.h cmath float.h cfloat", false},
    {traits_header, "type_traits", false},
    {library_header, "limits utility array tuple bit functional", true},
};

static void *collect(G_GNUC_UNUSED void *nothing)
{
    static struct headers headers;
    headers.names = g_ptr_array_new();
    headers.texts = g_ptr_array_new();
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    for (size_t group = 0; group < G_N_ELEMENTS(GROUPS); group++) {
        const char *text = GROUPS[group].text;
        g_checksum_update(checksum, (const guchar *)GROUPS[group].names, -1);
        g_checksum_update(checksum, (const guchar *)text, -1);
        g_auto(GStrv) names = g_strsplit(GROUPS[group].names, " ", -1);
        for (char **name = names; *name; name++) {
            g_ptr_array_add(headers.names, g_strdup(*name));
            g_ptr_array_add(headers.texts,
                            GROUPS[group].from_libcudacxx
                                ? g_strdup_printf("#include <cuda/std/%s>\n%s", *name, text)
                                : g_strdup(text));
        }
    }
    headers.hash = g_strdup(g_checksum_get_string(checksum));
    return &headers;
}

const struct headers *headers_get(void)
{
    static GOnce once = G_ONCE_INIT;
    return g_once(&once, collect, NULL);
}

const char *headers_dtype_text(void)
{
    return dtype_header;
}
