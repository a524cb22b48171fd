/* NVRTC, found and loaded at run time. */
#pragma once
#include "base/error.h"
#include <glib.h>
#include <jansson.h>

struct toolkit {
    char *library;        /* NVRTC's file */
    char *include_folder; /* the toolkit's headers */
    int major, minor;
    int64_t library_bytes; /* tells a release's updates apart */
};

/* Loads NVRTC once. The toolkit lasts as long as the process. */
const struct toolkit *nvrtc_load(ako_error *err);
/* Whether it can make code that a card of compute capability `sm` runs under a driver for CUDA
 * `driver`, such as "13.0", or "" for any. */
bool nvrtc_check_target(int sm, const char *driver, ako_error *err);

/* Source and how to compile it. The arrays end with NULL. */
struct unit {
    const char *source;
    const char *const *kernels, *const *include_folders, *const *flags;
    int sm;
    bool check_only; /* only the front end runs, and the binary is of no use */
    bool keeps_ptx;
};

struct unit_result {
    GBytes *binary; /* NULL if it did not compile */
    char *log;      /* why not; with `keeps_ptx`, whatever the compiler said */
    char *ptx;
    json_t *kernels; /* [{"symbol", "kinds"}] */
};

/* After nvrtc_load. The caller owns what is in the result. */
struct unit_result nvrtc_compile(const struct unit *unit);
void unit_result_clear(struct unit_result *result);
