/* A stand-in for libcuda.so.1 with two GPUs. Memory is real and kernels do not run. It counts what
 * is alive and can fail any one call. Another process finds it through LD_LIBRARY_PATH, and takes
 * `fail_at` from FAKE_CUDA_FAIL_AT and `bare` from FAKE_CUDA_BARE. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

#define FAKE_CUDA_NAME "Fake GPU"
enum { FAKE_MAX_ARGS = 16, FAKE_MAX_LAUNCHES = 8, FAKE_MAX_THREADS = 512 };

/* A kernel whose symbol ends in a number has that many 8-byte arguments noted. */
struct fake_launch {
    char symbol[32];
    unsigned grid[3], block[3], cluster[3], shared_bytes;
    int chained, gpu;
    void *stream;
    int64_t args[FAKE_MAX_ARGS];
};

struct fake_cuda {
    long calls, fail_at; /* the call that makes `calls` reach `fail_at` fails */
    long live;           /* contexts, streams, events, memory, modules and graphs */
    long loads, memsets;
    bool capturing;
    bool bare;      /* count and note nothing on the path of a launch */
    int sm;         /* 90 unless set */
    int generation; /* a change gives each context a new ID, as a reset does */
    long launch_count;
    struct fake_launch
        launches[FAKE_MAX_LAUNCHES]; /* the latest, by launch_count modulo the size */
};

/* What libcublasLt.so.13, beside it, is set to do and was last asked. */
struct fake_cublaslt {
    bool starts;
    int proposals, live;
    int64_t matrices[3][5]; /* address, type, rows, columns and stride */
    int64_t preference[9], algorithm;
};

/* Loads the stand-in from beside this program, so that it answers to the driver's name. */
struct fake_cuda *fake_cuda_load(void);
