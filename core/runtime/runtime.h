/* libako's insides. A hit takes no lock: whatever it reads is only ever appended to, and is
 * published with a release store. */
#pragma once
#include "device/cuda_device.h"
#include "runtime/catalog.h"
#include "runtime/memo.h"
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

static inline void free_pointer(void *pointer)
{
    free(*(void **)pointer);
}
#define autofree __attribute__((cleanup(free_pointer)))

struct ako_cache {
    char *file, *bundle, *program, *record; /* absolute, or NULL; `program` may be a bare name */
    ako_miss_policy on_miss;
    bool chained, cpu;
    pthread_mutex_t lock; /* of `ops` */
    ako_op *ops;
};

/* How one dimension of a tensor depends on the axes. */
struct dimension {
    int8_t axis;   /* the axis that it is, or -1 */
    uint16_t uses; /* a bit for each axis in its expression */
};

struct ako_op {
    ako_cache *cache; /* a hit reads these four */
    struct shelf *_Atomic shelves;
    uint16_t packed_tensors, integer_scalars; /* a bit for each */
    ako_op *next;
    char *source; /* as the ako program takes it */
    char *description;
    struct signature *signatures[DTYPE_COUNT]; /* NULL for a dtype that the op lacks */
    const struct signature *any;               /* for what is the same at every dtype */
    int typed_tensor;                          /* the first whose dtype is T, or -1 */
    uint16_t flattens;     /* a bit for each tensor whose shape starts with a dynamic axis */
    uint16_t may_be_empty; /* a bit for each axis that the catalog lists so */
    struct dimension dimensions[MAX_TENSORS][MAX_RANK];
    pthread_mutex_t miss_lock; /* held while the ako program runs, and before `lock` */
    pthread_mutex_t lock;      /* of writes to the shelves, and of all JSON below */
    json_t *catalog;
    json_t *recorded; /* the classes of the misses already in the record */
};

/* A call that is known to be legal. */
struct request {
    const struct signature *signature;
    bool is_empty;       /* no output has an element; nothing below is set */
    bool has_empty_axis; /* no kernel is tuned for that, so the reference serves it */
    struct call_layout layout;
    int64_t max_span;
    int64_t spans[MAX_TENSORS];
    struct call call;
};

/* Where each scratch buffer lies in one of two regions: [0] plain, [1] zeroed. */
struct scratch_layout {
    int64_t offsets[MAX_SCRATCH];
    int64_t bytes[2];
};

/* An entry of the catalog. */
struct decision {
    struct decision *_Atomic next;
    const struct signature *signature;
    struct plan *_Atomic plan; /* loaded on first use */
    const char *id, *variant, *params;
    json_t *entry;
    struct coverage coverage;
};

enum { SHELF_BUCKET_BITS = 14 };

/* One op's decisions in one context. */
struct shelf {
    struct shelf *next;
    unsigned long long context_id;
    CUcontext context; /* NULL on the CPU device */
    int ordinal;
    struct device *device;
    struct loaded_plan *plans;
    struct memo memo; /* large, and costs only the pages that get used */
    struct decision *_Atomic buckets[1 << SHELF_BUCKET_BITS];
};

/* arguments.c */
bool request_read(const ako_op *op, const ako_call *call, struct request *request, ako_error *err);

/* axes.c */
void axes_index(ako_op *op);
/* Sets the axes from `settings` and from the extents of the first `count` tensors, and checks those
 * extents against them. */
bool axes_infer(const ako_op *op, const struct signature *signature, const char *settings,
                int count, struct call *call, ako_error *err);

/* pack.c: fails unless each tensor has the packing that the op takes. */
bool packings_check(const ako_op *op, const ako_call *call, ako_error *err);

/* overlap.c: sets each output's in_place, and fails if one shares memory in any other way. */
bool overlap_check(struct request *request, ako_error *err);
/* From a tensor's first byte to just past its last. */
int64_t overlap_range_bytes(const struct request *request, int tensor);

/* context.c: finds the op's shelf for `device` and makes its context current until context_leave. */
struct shelf *context_enter(ako_op *op, int device, bool *is_pushed, ako_error *err);
void context_leave(const struct shelf *shelf, bool is_pushed);

/* shelf.c. These two need op->lock. A shelf is for the current context. */
struct shelf *shelf_create(ako_op *op, unsigned long long context_id, ako_error *err);
bool shelf_stock(ako_op *op, struct shelf *shelf, const json_t *catalog, ako_error *err);
void shelf_free(struct shelf *shelf);
/* Sets *found to a loaded decision that serves the request, or to NULL. */
bool shelf_find(ako_op *op, struct shelf *shelf, const struct request *request, bool reference,
                const struct decision **found, ako_error *err);
bool shelf_load_all(ako_op *op, struct shelf *shelf, enum dtype dtype, ako_error *err);

/* miss.c: applies the miss policy. */
const struct decision *miss_serve(ako_op *op, struct shelf *shelf, const struct request *request,
                                  void *stream, ako_error *err);

/* program.c */
char *program_find(const char *given);
/* `path` from the root, whether or not it exists. The caller frees it. */
char *program_absolute_path(const char *path);
/* What the program is asked about. Members may be NULL. */
struct question {
    const struct shelf *shelf;
    const char *dtype, *shape;
};
/* With a question, the catalog holds the reference for its device and dtype and nothing else. */
json_t *program_catalog(const ako_op *op, const struct question *question, ako_error *err);
bool program_tune(const ako_op *op, const struct question *question, ako_error *err);

/* What a public function returns. A failure's message gains the op's name. */
static inline ako_status op_status(const ako_op *op, bool ok, ako_error *err)
{
    if (ok)
        return AKO_OK;
    if (op)
        error_prefix(err, "%s: ", op->any->op);
    else
        error_set(err, AKO_BAD_INPUT, "the op is NULL; check what ako_get_op returned");
    return err->status;
}
