/* Headers that device code can include although no file holds them. */
#pragma once
#include <glib.h>

struct headers {
    GPtrArray *names, *texts; /* in step */
    char *hash;               /* of all of them */
};

/* Stand-ins for the standard headers that NVRTC lacks, and "base/dtype.h". Made once. */
const struct headers *headers_get(void);

#define HEADER_DTYPE_NAME "base/dtype.h"
const char *headers_dtype_text(void);
