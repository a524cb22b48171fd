#include "check/harness.h"
#include "check/sources.h"
#include "compile/compile.h"

enum { STATIC_SHARED_ALLOWANCE_BYTES = 1024 };

/* The parts take about equally long to compile. */
static const struct {
    const char *name;
    int part;
} kernels[HARNESS_KERNEL_COUNT] = {
    [HARNESS_DRAW_INPUT] = {"draw_input<0>", 0},
    [HARNESS_POISON_MARGINS] = {"poison_margins<0>", 1},
    [HARNESS_LAY_ELEMENTS] = {"lay_elements<0>", 1},
    [HARNESS_LAY_LATE] = {"lay_late<0>", 5},
    [HARNESS_AUDIT_ELEMENTS] = {"audit_elements<0>", 2},
    [HARNESS_AUDIT_MARGINS] = {"audit_margins<0>", 2},
    [HARNESS_COMPARE_OUTPUT] = {"compare_output<0>", 3},
    [HARNESS_DESCRIBE_WORST] = {"describe_worst<0>", 4},
    [HARNESS_DIRTY_SHARED] = {"dirty_shared<0>", 4},
    [HARNESS_WATCH_CLOCK] = {"watch_clock<0>", 4},
    [HARNESS_COPY_WORDS] = {"copy_words<0>", 4},
    [HARNESS_POISON_UNREAD] = {"poison_unread<0>", 4},
};

int harness_part_count(const struct device_info *device)
{
    return device->emulated ? 1 : HARNESS_MAX_PARTS;
}

/* Every part has the whole source. Its kernels are templates, so only those named are compiled. */
struct variant *harness_variant(const struct device_info *device, int part)
{
    GString *source = g_string_new("");
    sources_append_harness(source);
    json_t *steps = json_array();
    for (int i = 0; i < HARNESS_KERNEL_COUNT; i++)
        if (kernels[i].part % harness_part_count(device) == part)
            json_array_append_new(steps, json_pack("{ss}", "kernel", kernels[i].name));
    return variant_of_source("harness", g_string_free(source, false),
                             json_pack("{so}", "steps", steps));
}

static bool load_part(struct harness *harness, int part, const json_t *plan, ako_error *err)
{
    struct device *device = harness->device;
    g_autofree char *path = store_binary_path(json_string_value(json_object_get(plan, "binary")));
    if (!device->ops->load(device, path, &harness->modules[part], err))
        return false;
    size_t next = 0;
    for (int i = 0; i < HARNESS_KERNEL_COUNT; i++) {
        if (kernels[i].part % harness_part_count(&device->info) != part)
            continue;
        const json_t *step = json_array_get(json_object_get(plan, "steps"), next++);
        if (!device->ops->function(device, harness->modules[part],
                                   json_string_value(json_object_get(step, "symbol")),
                                   &harness->functions[i], err))
            return false;
    }
    return true;
}

bool harness_open(struct harness *harness, struct device *device, const json_t *plans,
                  ako_error *err)
{
    *harness = (struct harness){.device = device};
    for (int part = 0; part < harness_part_count(&device->info); part++)
        if (!load_part(harness, part, json_array_get(plans, part), err))
            return false;
    return harness_reserve(harness, &harness->findings, sizeof(struct findings), err);
}

void harness_close(struct harness *harness)
{
    if (!harness->device)
        return;
    harness_release(harness, &harness->findings, 1);
    for (int part = 0; part < HARNESS_MAX_PARTS && harness->modules[part]; part++)
        harness->device->ops->unload(harness->device, harness->modules[part]);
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
    if (kernel != HARNESS_POISON_MARGINS && kernel != HARNESS_AUDIT_MARGINS)
        return view->count * MIN(view->copies, 2);
    return view->before + view->after + (view->poison_gaps ? view->span : 0);
}

/* The first views go last, so that they are the ones that a late writer writes. */
bool harness_visit(const struct harness *harness, enum harness_kernel kernel,
                   const struct view *views, int count, int64_t found, ako_error *err)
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
        if (kernel == HARNESS_LAY_LATE)
            launch.grid[0] =
                MIN(launch.grid[0], (unsigned)MAX(harness->device->info.sm_count / size / 2, 1));
        launch_push(&launch, &batch, sizeof batch);
        if (found)
            launch_push(&launch, &found, sizeof found);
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
