/* A launch plan: how one compiled candidate runs, for any call. The checker, the timer, libako and
 * exported code all execute plans, so what was validated is what runs.
 *
 * As JSON, where expressions are strings and absent keys take their defaults:
 *   {"binary": sha256, "params": {"THREADS": 256}, "where": expr,
 *    "scratch": [{"name", "bytes": expr, "zeroed"}],
 *    "maps": [{"name", "of": a tensor or scratch, "sizes": [expr], "strides": [expr], "box": [expr],
 *              "swizzle": [expr]}],
 *    "steps": [{"kernel": as written, "symbol": in the binary, "kinds": "ppplf",
 *               "grid": [expr], "block": [expr], "cluster": [expr], "shared": expr, "chains",
 *               "args": [a tensor, a scratch buffer, a map, a scalar or an expr]}]}
 * A step with "library": a routine's name, and "args" alone, calls a vendor's library instead.
 * `kinds` has a letter for each of the kernel's parameters: p pointer, f float, d double, b bool,
 * c h i l signed and C H I L unsigned integers of 1, 2, 4 and 8 bytes, m a tensor map, ? anything else. The
 * argument `nullptr` is a null pointer. A plan without `kinds` can be asked what it admits, not run.
 */
#pragma once
#include "plan/call.h"

enum { MAX_STEPS = 48, MAX_ARGS = 128, MAX_SCRATCH = 48, MAX_PARAMS = 32 };
enum { MAX_MAPS = 16, MAX_MAP_RANK = 5 };

/* What a device needs to encode a tensor map. Dimensions are innermost first, as in CUDA. */
struct tensor_map {
    int64_t address;
    uint64_t sizes[MAX_MAP_RANK], stride_bytes[MAX_MAP_RANK - 1];
    uint32_t box[MAX_MAP_RANK];
    uint8_t rank, element_bytes, swizzle_bytes;
};

/* What a step runs: a kernel of the plan's binary, or a routine of a library. */
enum routine { ROUTINE_KERNEL, ROUTINE_CUBLASLT_MATMUL, ROUTINE_COUNT };
bool plan_routine(const char *name, enum routine *routine, ako_error *err);
/* The name of the first routine that a plan's JSON calls, or NULL if it has only kernels. */
const char *plan_library(const json_t *json);

/* One kernel launch, with nothing left to evaluate. It holds no pointer into itself. */
struct launch {
    void *function; /* the device's handle */
    unsigned grid[3], block[3];
    unsigned cluster[3]; /* all 1 for none */
    unsigned shared_bytes;
    bool chained; /* it may start before its predecessor ends */
    enum routine routine;
    enum dtype dtype; /* T, for a library */
    int arg_count, map_count;
    uint8_t map_args[MAX_MAPS];     /* the arguments that hold a struct tensor_map */
    uint16_t arg_offsets[MAX_ARGS]; /* into arg_bytes */
    size_t arg_end;
    _Alignas(64) unsigned char arg_bytes[4096];
};

/* Appends one argument. */
void launch_push(struct launch *launch, const void *value, size_t size);

/* What a parameter of an integer, bool or pointer kind holds. NULL for other kinds. */
struct plan_kind {
    int size;
    int64_t low, high;
};
const struct plan_kind *plan_integer_kind(char kind);

struct plan_scratch {
    const char *name;
    struct expr *bytes;
    bool zeroed; /* starts zero and must end so */
};

/* Dimensions are outermost first, and the last has no stride. */
struct plan_map {
    const char *name;
    int tensor, scratch; /* one of them is -1 */
    int rank, element_bytes;
    struct expr *sizes[MAX_MAP_RANK], *strides[MAX_MAP_RANK], *box[MAX_MAP_RANK], *swizzle;
};

struct plan_arg {
    enum { ARG_TENSOR, ARG_SCRATCH, ARG_MAP, ARG_SCALAR, ARG_EXPR } source;
    int index;
    struct expr *expr;
    char kind;
};

struct plan_step {
    enum routine routine;
    const char *symbol;
    void *function;                                        /* set by device_load_plan */
    struct expr *grid[3], *block[3], *cluster[3], *shared; /* NULL for the default */
    bool chains;
    int arg_count;
    struct plan_arg *args;
};

struct plan {
    json_t *json; /* owns the strings */
    const struct signature *signature;
    const char *binary;
    void *module;               /* set by device_load_plan */
    int64_t params[MAX_PARAMS]; /* in the order of the JSON */
    struct expr *where;
    int scratch_count, map_count, step_count;
    struct plan_scratch scratch[MAX_SCRATCH];
    struct plan_map *maps;
    struct plan_step *steps;
};

/* Takes a reference to `json`; `signature` must outlive the plan. Arguments that differ from the
 * kernel's parameters in count or kind are an error. */
struct plan *plan_parse(json_t *json, const struct signature *signature, ako_error *err);
/* The place of a scratch buffer, or -1. */
int plan_scratch_index(const struct plan *plan, const char *name);
void plan_free(struct plan *plan);

/* An expression's value, which outside `low` to `high` is an AKO_FAULT that names `what`. */
bool plan_evaluate(const struct plan *plan, const struct expr *expr, const struct call *call,
                   const char *what, int64_t low, int64_t high, int64_t *value, ako_error *err);
/* Whether `where` holds and each argument and map fits; else AKO_RULED_OUT, and why. */
bool plan_admits(const struct plan *plan, const struct call *call, ako_error *err);
/* The size of each scratch buffer. */
bool plan_scratch_bytes(const struct plan *plan, const struct call *call, int64_t *bytes,
                        ako_error *err);
/* One step of an admitted call, with `scratch` holding an address for each buffer. The launch is
 * chained if the step `chains` and either `chained` is set or it is not the first step. Geometry
 * past CUDA's limits is AKO_FAULT. Allocates nothing. */
bool plan_bind(const struct plan *plan, int step, const struct call *call, const int64_t *scratch,
               bool chained, struct launch *launch, ako_error *err);
