/* One op's decisions in one context: a hash table by class, whose kernels load on first use. */
#include "plan/fields.h"
#include "runtime/runtime.h"
#include <errno.h>
#include <stdio.h>
#include <string.h>

enum { REFERENCE_BUCKET = 0 };

/* Decisions with equal plans share one. */
struct loaded_plan {
    struct loaded_plan *next;
    struct plan *plan;
};

static inline size_t bucket_of(const struct signature *signature, const int64_t *axes,
                               struct call_layout layout, bool reference)
{
    if (reference)
        return REFERENCE_BUCKET;
    uint64_t hash = signature->dtype | (uint64_t)layout.align << 8 |
                    (uint64_t)layout.strided << 16 | (uint64_t)layout.in_place << 32;
    for (int i = 0; i < signature->axis_count; i++) {
        enum axis_kind kind = signature->axes[i].kind;
        if (kind == AXIS_CAPACITY)
            continue;
        hash ^= (uint64_t)(kind == AXIS_DYNAMIC ? call_bucket(axes[i]) : axes[i]);
        hash *= UINT64_C(0x9e3779b97f4a7c15);
        hash = hash << 29 | hash >> 35;
    }
    return hash * UINT64_C(0x9e3779b97f4a7c15) >> (64 - SHELF_BUCKET_BITS);
}

static const char *text_of(const json_t *entry, const char *key)
{
    const char *text = field_text(entry, key);
    return text ? text : "";
}

/* A new decision goes last, so that a call keeps the kernel whose scratch it asked about. */
static bool append(struct shelf *shelf, const struct decision *decision, ako_error *err)
{
    const struct coverage *coverage = &decision->coverage;
    int64_t axes[MAX_AXES];
    for (int i = 0; i < MAX_AXES; i++)
        axes[i] = coverage->serves.axes[i].high;
    struct decision *_Atomic *link = &shelf->buckets[bucket_of(
        decision->signature, axes, coverage->layout, coverage->is_reference)];
    for (; *link; link = &(*link)->next)
        if (json_equal((*link)->entry, decision->entry))
            return true;
    struct decision *copy = malloc(sizeof *copy);
    if (!copy)
        return error_no_memory(err);
    memcpy(copy, decision, sizeof *copy);
    json_incref(copy->entry);
    *link = copy;
    return true;
}

bool shelf_stock(ako_op *op, struct shelf *shelf, const json_t *catalog, ako_error *err)
{
    const json_t *entries = json_object_get(catalog, "entries");
    const char *timing = op->cache->chained ? "chained" : "lone";
    for (size_t i = 0; i < json_array_size(entries); i++) {
        json_t *entry = json_array_get(entries, i);
        struct decision decision = {.id = text_of(entry, "id"),
                                    .variant = text_of(entry, "variant"),
                                    .params = text_of(entry, "params"),
                                    .entry = entry};
        enum dtype dtype;
        if (strcmp(text_of(entry, "device"), shelf->device->info.name) != 0 ||
            (field_text(entry, "timing") && strcmp(field_text(entry, "timing"), timing) != 0) ||
            !dtype_parse(text_of(entry, "dtype"), &dtype, NULL) ||
            !(decision.signature = op->signatures[dtype]) ||
            !device_has_library(shelf->device, json_object_get(entry, "plan")))
            continue;
        if (!coverage_read(decision.signature, entry, &decision.coverage, err))
            return fail_within(err, "entry %s is damaged: ", decision.id);
        if (!append(shelf, &decision, err))
            return false;
    }
    return true;
}

static bool open_device(const ako_op *op, struct shelf *shelf, ako_error *err)
{
    if (op->cache->cpu)
        return (shelf->device = device_open_cpu(err)) &&
               shelf->device->ops->start(shelf->device, err);
    const struct cuda_driver *driver = cuda_driver(err);
    /* A device's handle is its ordinal. */
    return driver && CUDA_TRY(driver, err, CtxGetCurrent, &shelf->context) &&
           CUDA_TRY(driver, err, CtxGetDevice, &shelf->ordinal) &&
           (shelf->device = device_open_cuda(shelf->ordinal, err));
}

struct shelf *shelf_create(ako_op *op, unsigned long long context_id, ako_error *err)
{
    struct shelf *shelf = calloc(1, sizeof *shelf);
    if (!shelf) {
        error_no_memory(err);
        return NULL;
    }
    shelf->context_id = context_id;
    if (open_device(op, shelf, err) && shelf_stock(op, shelf, op->catalog, err)) {
        shelf->device->foreign_memory = true;
        return shelf;
    }
    shelf_free(shelf);
    return NULL;
}

/* A context that was reset took its modules with it. */
static void unload_all(struct shelf *shelf)
{
    const struct cuda_driver *driver = shelf->context ? cuda_of(shelf->device)->driver : NULL;
    unsigned long long id = shelf->context_id;
    bool is_pushed = driver && driver->CtxPushCurrent(shelf->context) == CUDA_SUCCESS;
    if (!driver ||
        (is_pushed && driver->CtxGetId(NULL, &id) == CUDA_SUCCESS && id == shelf->context_id))
        for (struct loaded_plan *loaded = shelf->plans; loaded; loaded = loaded->next)
            shelf->device->ops->unload(shelf->device, loaded->plan->module);
    context_leave(shelf, is_pushed);
}

void shelf_free(struct shelf *shelf)
{
    if (shelf->plans)
        unload_all(shelf);
    for (struct loaded_plan *loaded = shelf->plans, *next; loaded; loaded = next) {
        next = loaded->next;
        plan_free(loaded->plan);
        free(loaded);
    }
    for (size_t i = 0; i < 1 << SHELF_BUCKET_BITS; i++)
        for (struct decision *decision = shelf->buckets[i], *next; decision; decision = next) {
            next = decision->next;
            json_decref(decision->entry);
            free(decision);
        }
    if (shelf->device)
        shelf->device->ops->close(shelf->device);
    free(shelf);
}

static bool check_binary(const ako_op *op, const char *path, const json_t *entry, ako_error *err)
{
    const char *cure =
        op->cache->bundle ? "export the bundle again" : "run 'ako tune' to rebuild it";
    FILE *file = fopen(path, "rbe");
    if (!file)
        return fail(err, AKO_BAD_INPUT, "cannot read %s: %m; %s", path, cure);
    uint64_t sum = CHECKSUM_START;
    unsigned char bytes[4096];
    for (size_t size; (size = fread(bytes, 1, sizeof bytes, file)) > 0;)
        sum = checksum_add(sum, bytes, size);
    fclose(file);
    return checksum_end(sum) == json_integer_value(json_object_get(entry, "checksum")) ||
           fail(err, AKO_BAD_INPUT, "%s is damaged; %s", path, cure);
}

/* Loading may allocate, which a capture forbids unless the thread's mode is relaxed. */
static bool load_binary(const ako_op *op, struct shelf *shelf, const json_t *entry,
                        struct plan *plan, ako_error *err)
{
    const char *bundle = op->cache->bundle;
    autofree char *path = NULL;
    if (asprintf(&path, "%s%s%s", bundle ? bundle : "", bundle ? "/" : "", text_of(entry, "file")) <
        0)
        return path = NULL, error_no_memory(err);
    if (!check_binary(op, path, entry, err))
        return false;
    if (!shelf->context)
        return device_load_plan(shelf->device, plan, path, err);
    const struct cuda_driver *driver = cuda_of(shelf->device)->driver;
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    if (!CUDA_TRY(driver, err, ThreadExchangeStreamCaptureMode, &mode))
        return false;
    bool ok = device_load_plan(shelf->device, plan, path, err);
    driver->ThreadExchangeStreamCaptureMode(&mode);
    return ok;
}

static struct plan *load_plan(const ako_op *op, struct shelf *shelf,
                              const struct decision *decision, ako_error *err)
{
    json_t *json = json_object_get(decision->entry, "plan");
    for (struct loaded_plan *loaded = shelf->plans; loaded; loaded = loaded->next)
        if (loaded->plan->signature == decision->signature && json_equal(loaded->plan->json, json))
            return loaded->plan;
    struct loaded_plan *loaded = malloc(sizeof *loaded);
    if (!loaded) {
        error_no_memory(err);
        return NULL;
    }
    *loaded = (struct loaded_plan){shelf->plans, plan_parse(json, decision->signature, err)};
    if (loaded->plan && load_binary(op, shelf, decision->entry, loaded->plan, err)) {
        shelf->plans = loaded;
        return loaded->plan;
    }
    plan_free(loaded->plan);
    free(loaded);
    return NULL;
}

static bool load(ako_op *op, struct shelf *shelf, struct decision *decision, ako_error *err)
{
    pthread_mutex_lock(&op->lock);
    if (!decision->plan)
        decision->plan = load_plan(op, shelf, decision, err);
    bool ok = decision->plan != NULL;
    pthread_mutex_unlock(&op->lock);
    return ok;
}

bool shelf_load_all(ako_op *op, struct shelf *shelf, enum dtype dtype, ako_error *err)
{
    for (size_t i = 0; i < 1 << SHELF_BUCKET_BITS; i++)
        for (struct decision *decision = shelf->buckets[i]; decision; decision = decision->next)
            if (decision->signature->dtype == dtype && !load(op, shelf, decision, err))
                return false;
    return true;
}

static inline bool covers(const struct coverage *coverage, const struct request *request)
{
    for (int i = 0; i < request->signature->axis_count; i++)
        if (request->call.axes[i] < coverage->serves.axes[i].low ||
            request->call.axes[i] > coverage->serves.axes[i].high)
            return false;
    return request->max_span <= coverage->serves.max_span &&
           memcmp(&coverage->layout, &request->layout, sizeof request->layout) == 0;
}

bool shelf_find(ako_op *op, struct shelf *shelf, const struct request *request, bool reference,
                const struct decision **found, ako_error *err)
{
    struct decision *decision = shelf->buckets[bucket_of(request->signature, request->call.axes,
                                                         request->layout, reference)];
    for (; decision; decision = decision->next) {
        if (decision->signature != request->signature ||
            decision->coverage.is_reference != reference ||
            (!reference && !covers(&decision->coverage, request)))
            continue;
        if (!decision->plan && !load(op, shelf, decision, err))
            return false;
        if (plan_admits(decision->plan, &request->call, NULL))
            break;
    }
    *found = decision;
    return true;
}
