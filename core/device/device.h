/* One interface to a GPU and to the CPU that stands in for one. Work is queued in order on the
 * device's stream. A kernel's fault is AKO_FAULT, from its launch or from any later call, and
 * leaves the device unusable. Needs libc alone. */
#pragma once
#include "plan/plan.h"

struct device_info {
    char name[128]; /* the model, as in a decision's key; "cpu" for the CPU device */
    char uuid[48];
    char driver[32];
    bool emulated;
    int sm, sm_count; /* sm is 90 for compute capability 9.0 */
    int64_t memory_bytes, l2_bytes;
    int64_t shared_bytes; /* the most that one block can have */
    int64_t clock_khz;
};

/* Memory from `address` to `address + bytes`, with nothing mapped on either side. */
struct buffer {
    int64_t address, bytes;
};

struct device;

struct device_ops {
    void (*close)(struct device *);
    /* Makes the context and stream that everything below needs. */
    bool (*start)(struct device *, ako_error *);
    /* Rounds `bytes` up to the device's granule. Fails with AKO_NO_MEMORY when it does not fit. */
    bool (*allocate)(struct device *, int64_t bytes, struct buffer *, ako_error *);
    /* Waits for queued work, and zeroes the struct. Takes a zeroed one. */
    void (*release)(struct device *, struct buffer *);
    bool (*fill)(struct device *, int64_t address, int byte, int64_t bytes, ako_error *);
    /* Waits for queued work. */
    bool (*read)(struct device *, void *to, int64_t from, int64_t bytes, ako_error *);
    /* `from` is the caller's again when this returns. */
    bool (*write)(struct device *, int64_t to, const void *from, int64_t bytes, ako_error *);
    bool (*load)(struct device *, const char *path, void **module, ako_error *);
    void (*unload)(struct device *, void *module);
    /* The function may use as much dynamic shared memory, and as large a cluster, as the card has. */
    bool (*function)(struct device *, void *module, const char *symbol, void **function,
                     ako_error *);
    /* The `function` of a library's routine, or AKO_RULED_OUT where that is absent. May be NULL. */
    bool (*library)(struct device *, enum routine, void **function, ako_error *);
    /* AKO_RULED_OUT if the card lacks the registers or shared memory for this block or cluster. */
    bool (*launch)(struct device *, const struct launch *, ako_error *);
    /* Launches between record_begin and record_end go into a graph and do not run. */
    bool (*record_begin)(struct device *, ako_error *);
    bool (*record_end)(struct device *, void **graph, ako_error *);
    /* Runs a graph between two events, right behind the queued work, and waits for it. */
    bool (*replay)(struct device *, void *graph, double *time_us, ako_error *);
    void (*discard)(struct device *, void *graph);
};

struct device {
    const struct device_ops *ops;
    struct device_info info;
    /* The CPU device draws the order of blocks and threads, and shared memory's junk, from this. */
    uint64_t shuffle_seed;
    /* Tensors are not from `allocate`, so on the CPU device one may lie next to shared memory. */
    bool foreign_memory;
    /* On the CPU device, a block sees only those stores of another that a fence has released. */
    bool hides_stores;
};

/* Opens "cuda", "cuda:N" or "cpu" and fills `info`, without the cost of a context. */
struct device *device_open(const char *name, ako_error *err);
struct device *device_open_cuda(int ordinal, ako_error *err);
struct device *device_open_cpu(ako_error *err);

/* The N of "cuda:N", or DEVICE_CPU. */
enum { DEVICE_CPU = -1 };
bool device_parse_name(const char *name, int *ordinal, ako_error *err);

/* Whether the library that a plan's JSON calls, if any, can be loaded in the current context. */
bool device_has_library(struct device *device, const json_t *plan);
/* Loads the binary at `path` and sets the plan's module and functions. */
bool device_load_plan(struct device *device, struct plan *plan, const char *path, ako_error *err);
/* Binds and launches each step. */
bool device_run_plan(struct device *device, const struct plan *plan, const struct call *call,
                     const int64_t *scratch, bool chained, ako_error *err);

json_t *device_info_to_json(const struct device_info *info);
bool device_info_from_json(const json_t *json, struct device_info *info, ako_error *err);
