#include "check/harness.h"
#include "check/sources.h"
#include "compile/compile.h"

enum { STATIC_SHARED_ALLOWANCE_BYTES = 1024 };

static const char *const kernel_names[HARNESS_KERNEL_COUNT] = {
    "draw_input",    "poison_margins", "lay_elements",   "audit_elements",
    "audit_margins", "dirty_shared",   "compare_output", "describe_worst",
    "watch_clock",   "copy_words",     "poison_unread",
};

struct variant *harness_variant(void)
{
    GString *source = g_string_new("");
    sources_append_harness(source);
    json_t *steps = json_array();
    for (int i = 0; i < HARNESS_KERNEL_COUNT; i++)
        json_array_append_new(steps, json_pack("{ss}", "kernel", kernel_names[i]));
    return variant_of_source("harness", g_string_free(source, false),
                             json_pack("{so}", "steps", steps));
}

bool harness_open(struct harness *harness, struct device *device, const json_t *plan,
                  ako_error *err)
{
    *harness = (struct harness){.device = device};
    g_autofree char *path = store_binary_path(json_string_value(json_object_get(plan, "binary")));
    if (!device->ops->load(device, path, &harness->module, err))
        return false;
    for (int i = 0; i < HARNESS_KERNEL_COUNT; i++) {
        const json_t *step = json_array_get(json_object_get(plan, "steps"), i);
        if (!device->ops->function(device, harness->module,
                                   json_string_value(json_object_get(step, "symbol")),
                                   &harness->functions[i], err))
            return false;
    }
    return harness_reserve(harness, &harness->findings, sizeof(struct findings), err);
}

void harness_close(struct harness *harness)
{
    if (!harness->device)
        return;
    harness_release(harness, &harness->findings, 1);
    if (harness->module)
        harness->device->ops->unload(harness->device, harness->module);
    *harness = (struct harness){0};
}

void harness_prepare(const struct harness *harness, enum harness_kernel kernel, int64_t count,
                     struct launch *launch)
{
    const struct device_info *info = &harness->device->info;
    bool alone = info->emulated || count <= 1;
    int64_t blocks = CLAMP(count / (2 * (int64_t)WIRE_THREADS), 1, 8 * (int64_t)info->sm_count);
    *launch = (struct launch){.function = harness->functions[kernel],
                              .grid = {alone ? 1 : blocks, 1, 1},
                              .block = {alone ? 1 : WIRE_THREADS, 1, 1},
                              .cluster = {1, 1, 1}};
}

bool harness_launch(const struct harness *harness, const struct launch *launch, ako_error *err)
{
    if (harness->device->ops->launch(harness->device, launch, err))
        return true;
    if (err->status != AKO_RULED_OUT)
        return false;
    /* That is no reason to skip the candidate in hand. */
    err->status = AKO_UNAVAILABLE;
    return fail_within(err, "the device refuses one of ako's own kernels: ");
}

static int64_t items_to_visit(enum harness_kernel kernel, const struct view *view)
{
    if (kernel == HARNESS_LAY_ELEMENTS || kernel == HARNESS_AUDIT_ELEMENTS)
        return view->count * MIN(view->copies, 2);
    return view->before + view->after + (view->poison_gaps ? view->span : 0);
}

/* The first views go last, so that they are the ones that a late writer writes. */
bool harness_visit(const struct harness *harness, enum harness_kernel kernel,
                   const struct view *views, int count, int64_t extra, ako_error *err)
{
    for (int first = (count - 1) / WIRE_VIEWS * WIRE_VIEWS; count > 0 && first >= 0;
         first -= WIRE_VIEWS) {
        struct views batch = {0};
        int size = MIN(count - first, WIRE_VIEWS);
        int64_t items = 0;
        for (int i = 0; i < size; i++) {
            batch.at[i] = views[first + i];
            items = MAX(items, items_to_visit(kernel, &batch.at[i]));
        }
        struct launch launch;
        harness_prepare(harness, kernel, items, &launch);
        launch.grid[1] = size;
        /* A late writer leaves most of the card to its successor. */
        if (kernel == HARNESS_LAY_ELEMENTS && extra)
            launch.grid[0] =
                MIN(launch.grid[0], (unsigned)MAX(harness->device->info.sm_count / size / 2, 1));
        launch_push(&launch, &batch, sizeof batch);
        if (kernel != HARNESS_POISON_MARGINS)
            launch_push(&launch, &extra, sizeof extra);
        if (!harness_launch(harness, &launch, err))
            return false;
    }
    return true;
}

/* The CPU device dirties shared memory itself. */
bool harness_dirty_shared(const struct harness *harness, unsigned junk, ako_error *err)
{
    const struct device_info *info = &harness->device->info;
    if (info->emulated)
        return true;
    struct launch launch;
    harness_prepare(harness, HARNESS_DIRTY_SHARED, INT32_MAX, &launch);
    launch.grid[0] = 2 * info->sm_count;
    launch.shared_bytes = info->shared_bytes - STATIC_SHARED_ALLOWANCE_BYTES;
    int words = (int)(launch.shared_bytes / 4);
    launch_push(&launch, &words, sizeof words);
    launch_push(&launch, &junk, sizeof junk);
    return harness_launch(harness, &launch, err);
}

bool harness_clear_findings(const struct harness *harness, ako_error *err)
{
    return harness->device->ops->fill(harness->device, harness->findings.address, 0,
                                      sizeof(struct findings), err);
}

bool harness_read_findings(const struct harness *harness, struct findings *findings, ako_error *err)
{
    return harness->device->ops->read(harness->device, findings, harness->findings.address,
                                      sizeof *findings, err);
}

bool harness_wait(const struct harness *harness, ako_error *err)
{
    char byte = 0;
    return harness->device->ops->read(harness->device, &byte, harness->findings.address, 1, err);
}

bool harness_reserve(const struct harness *harness, struct buffer *buffer, int64_t bytes,
                     ako_error *err)
{
    if (buffer->address && buffer->bytes >= bytes)
        return true;
    harness_release(harness, buffer, 1);
    return harness->device->ops->allocate(harness->device, MAX(bytes, 1), buffer, err);
}

void harness_release(const struct harness *harness, struct buffer *buffers, int count)
{
    for (int i = 0; i < count; i++)
        harness->device->ops->release(harness->device, &buffers[i]);
}
