/* libako: launches the kernels that `ako tune` chose.
 *
 * Every function but ako_close may be called from any thread at once. None prints, exits or aborts.
 * Wherever an ako_error is taken, NULL means that the caller wants no reason. */
#ifndef AKO_H
#define AKO_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define AKO_VERSION "0.2.0"
#define AKO_API __attribute__((visibility("default")))

typedef enum ako_status {
    AKO_OK = 0,
    AKO_CHECK_FAILED = 1, /* a kernel or a cache did not pass */
    AKO_BAD_INPUT = 2,    /* bad usage or a bad file */
    AKO_UNAVAILABLE = 3,  /* the machine lacks something */
    AKO_NO_MEMORY = 4,    /* the device is too small, or too full, for this shape */
    AKO_FAULT = 5,        /* a kernel did not launch, or did not finish */
    AKO_RULED_OUT = 6,    /* the call is outside what the kernel accepts */
    AKO_NOT_TUNED = 7,    /* no decision serves the call, and none could be made */
} ako_status;

typedef struct ako_error {
    ako_status status;
    char message[2048];
} ako_error;

/* A cache of decisions */

typedef struct ako_cache ako_cache;

/* What happens to a call that no decision serves. */
typedef enum ako_miss_policy {
    AKO_MISS_TUNE,      /* tune it in another process; an error under capture or with a bundle */
    AKO_MISS_REFERENCE, /* run the op's reference, which is right and slow */
    AKO_MISS_FAIL,      /* return AKO_NOT_TUNED */
} ako_miss_policy;

/* Zero is the default of each member. */
typedef struct ako_options {
    const char *cache;   /* the cache's file; else the one in $AKO_HOME or ~/.ako */
    const char *bundle;  /* a folder from `ako export --bundle`, served in place of a cache */
    const char *program; /* the ako program; else $AKO_PROGRAM, ../bin/ako from libako, or PATH */
    const char *record;  /* a file to which each miss is added, for `ako tune` */
    ako_miss_policy on_miss;
    /* Kernels may start before their predecessor ends. The work just before a launch, back through
     * any run of chained kernels, must then not write the op's `constant` tensors. */
    bool chained;
    bool cpu; /* tensors are host memory, and kernels are emulated before ako_launch returns */
} ako_options;

/* `options` may be NULL. Returns a cache that the caller owns, or NULL with err set. */
AKO_API ako_cache *ako_open(const ako_options *options, ako_error *err);
/* Frees the cache's ops and unloads their kernels. Call it after its launches have ended and the
 * graphs that hold them are gone, and before their contexts are destroyed. Takes NULL. */
AKO_API void ako_close(ako_cache *cache);

/* Ops */

typedef struct ako_op ako_op;

typedef enum ako_dtype {
    AKO_FP32,
    AKO_FP16,
    AKO_BF16,
    AKO_FP8,  /* e4m3 */
    AKO_INT4, /* two to a byte; shapes and strides count elements */
    AKO_INT8,
    AKO_INT32,
    AKO_INT64,
} ako_dtype;

/* `name` is a shipped op's name or a spec's path; in a bundle, the op's name. The cache owns the
 * result. Needs no GPU. */
AKO_API ako_op *ako_get_op(ako_cache *cache, const char *name, ako_error *err);
/* The op's axes, tensors and scalars, in the order in which a call gives them, as JSON. */
AKO_API const char *ako_op_json(const ako_op *op);

/* Calls */

/* Where the spec's shape starts with a dynamic axis, any number of dimensions may stand for it. */
typedef struct ako_tensor {
    void *data;
    ako_dtype dtype;
    int rank;
    const int64_t *shape;
    const int64_t *strides; /* in elements; NULL for dense */
} ako_tensor;

#define AKO_CURRENT_CONTEXT 0
/* The current context if it is on GPU n, else that GPU's primary context. */
#define AKO_GPU(n) ((n) + 1)

typedef struct ako_call {
    /* The spec's inputs, then its outputs. An output that `updates` an input repeats that input. */
    const ako_tensor *tensors;
    int tensor_count;
    const double *scalars; /* the first scalar_count of the spec's; the rest take their defaults */
    int scalar_count;
    /* Options, and axes that no shape gives: "style=neox,top=8". May be NULL. */
    const char *settings;
    void *stream; /* a CUstream or cudaStream_t */
    int device;   /* AKO_CURRENT_CONTEXT or AKO_GPU(n) */
    /* Device memory for this launch alone, of ako_choice's scratch_bytes or more. */
    void *scratch;
    size_t scratch_bytes;
    /* Optional, and saves a memset: memory that the caller zeroed once and that ako leaves zero.
     * Launches that may run at the same time cannot share it. */
    void *zeroed;
    size_t zeroed_bytes;
    bool unchained; /* the work just before this launch may write a `constant` tensor */
    /* For each tensor, the ako_packing that it was packed with, or NULL. NULL if none was packed. */
    const char *const *packings;
} ako_call;

/* The kernel that serves a call. The strings last as long as the cache. */
typedef struct ako_choice {
    const char *id;      /* for `ako explain`; "" for a miss or an empty call */
    const char *variant; /* "" for an empty call, which launches nothing */
    const char *params;  /* "THREADS=256" */
    size_t scratch_bytes, zeroed_bytes;
} ako_choice;

/* Queues the call on its stream. Once its kernel is loaded, this neither allocates nor waits. */
AKO_API ako_status ako_launch(ako_op *op, const ako_call *call, ako_error *err);
/* Does all that ako_launch would, tuning included, but launch. */
AKO_API ako_status ako_choose(ako_op *op, const ako_call *call, ako_choice *choice, ako_error *err);
/* Tunes what is missing of `shape`, which is as --shape takes it ("rows=1..8192,hidden=4096"),
 * whatever the miss policy, and loads the op's kernels of that dtype, so that capture meets no miss.
 * With a bundle or a NULL shape it only loads. */
AKO_API ako_status ako_warm(ako_op *op, ako_dtype dtype, const char *shape, int device,
                            ako_error *err);

/* Packed weights */

/* The name of the layout that the op's tensor `index` must have, or NULL if it has none. The name
 * changes whenever the layout does, and lasts as long as the cache. */
AKO_API const char *ako_packing(const ako_op *op, int index);
/* Copies a dense weight into that layout, which has the same shape and size. Both are in HOST
 * memory. Needs no GPU. */
AKO_API ako_status ako_pack(const ako_op *op, int index, const ako_tensor *plain, void *packed,
                            ako_error *err);

/* For bindings that allocate outputs and copy awkward inputs */

enum { AKO_MAX_RANK = 16, AKO_MAX_TENSORS = 16 };

typedef struct ako_shape {
    ako_dtype dtype;
    int rank;
    int64_t extents[AKO_MAX_RANK];
} ako_shape;

/* Sets shapes[i] for each output i, from the settings and the inputs' dtypes and shapes. Of an
 * output it reads the dtype alone, and only if no input has the op's dtype. */
AKO_API ako_status ako_output_shapes(const ako_op *op, const ako_call *call, ako_shape *shapes,
                                     ako_error *err);
/* False if the op can take this tensor's values only as a dense copy. */
AKO_API bool ako_takes_layout(const ako_op *op, int index, const ako_tensor *tensor);

#ifdef __cplusplus
}
#endif

#endif
