/* Runs test kernels, which take one `int *`, straight on the CPU device. Needs a sandbox. */
#pragma once
#include "sandbox.h"
#include <stdint.h>

enum { HOST_RUN_THREADS = 64 };

struct host_run {
    const char *kernel;
    unsigned blocks,
        threads;      /* HOST_RUN_THREADS unless set, each with an int of dynamic shared memory */
    unsigned rows;    /* of threads, along y; 1 unless set */
    unsigned replays; /* of a graph; with none it is launched directly */
    uint64_t seed;
    int start; /* the first int's value; the rest of its page is zero */
    ako_error err;
};

/* `kernels` ends with NULL and outlives the runs. */
void host_kernels_compile(const char *path, const char *const *kernels);
/* The first int afterwards, or -1 after a fault. */
int host_kernels_run(struct host_run *run);
