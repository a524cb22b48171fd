#include "measure/gauge.h"
#include "measure/statistics.h"

enum {
    WATCH_NS = 3500 * 1000, /* longer than the driver's time slice */
    LONGEST_OWN_GAP_NS = 100 * 1000,
    COPY_ROUNDS = 5,
    COPIES_A_GRAPH = 4,
};

bool gauge_spin(const struct harness *harness, int64_t duration_ns, ako_error *err)
{
    struct launch launch;
    harness_prepare(harness, HARNESS_WATCH_CLOCK, 1, &launch);
    launch_push(&launch, &harness->findings.address, sizeof(int64_t));
    launch_push(&launch, &duration_ns, sizeof duration_ns);
    return harness_launch(harness, &launch, err);
}

bool gauge_watch(const struct harness *harness, struct watch *seen, ako_error *err)
{
    return gauge_spin(harness, WATCH_NS, err) &&
           harness->device->ops->read(harness->device, seen, harness->findings.address,
                                      sizeof *seen, err);
}

/* A clock that its owner has locked low is no disturbance; one that drops, or has collapsed, is. */
const char *gauge_disturbance(const struct watch *seen, int64_t nominal_khz, int64_t *best_khz)
{
    if (seen->longest_gap_ns > LONGEST_OWN_GAP_NS)
        return "another process is using the GPU";
    int64_t clock_khz = seen->cycles * 1000000 / MAX(seen->elapsed_ns, 1);
    *best_khz = MAX(*best_khz, MIN(clock_khz, nominal_khz));
    if (clock_khz < *best_khz * 8 / 10 || clock_khz < nominal_khz / 3)
        return "the GPU's clock is throttled";
    return NULL;
}

static bool record_copies(const struct rig *rig, int64_t bytes, void **graph, ako_error *err)
{
    struct device *device = rig->harness.device;
    int64_t words = bytes / 16, to = rig->pool.address + bytes;
    struct launch launch;
    harness_prepare(&rig->harness, HARNESS_COPY_WORDS, words, &launch);
    /* A word for each thread is the fastest copy. */
    if (!device->info.emulated)
        launch.grid[0] = words / launch.block[0];
    launch_push(&launch, &to, sizeof to);
    launch_push(&launch, &rig->pool.address, sizeof(int64_t));
    launch_push(&launch, &words, sizeof words);
    if (!device->ops->record_begin(device, err))
        return false;
    bool recorded = true;
    for (int i = 0; recorded && i < COPIES_A_GRAPH; i++)
        recorded = harness_launch(&rig->harness, &launch, err);
    return device->ops->record_end(device, graph, recorded ? err : NULL) && recorded;
}

bool gauge_copy_gbps(struct rig *rig, double *gbps, ako_error *err)
{
    struct device *device = rig->harness.device;
    int64_t bytes = device->info.emulated ? 4 << 20 : 512 << 20;
    rig->pool_is_filled = false;
    if (!harness_reserve(&rig->harness, &rig->pool, 2 * bytes, err))
        return false;
    struct draw draw = {.address = rig->pool.address,
                        .count = bytes / 4,
                        .row_length = 1,
                        .dtype = DTYPE_FP32,
                        .scale = 1};
    struct launch launch;
    harness_prepare(&rig->harness, HARNESS_DRAW_INPUT, draw.count, &launch);
    launch_push(&launch, &draw, sizeof draw);
    void *graph = NULL;
    bool measured =
        harness_launch(&rig->harness, &launch, err) && record_copies(rig, bytes, &graph, err);
    double times_us[COPY_ROUNDS];
    for (int round = 0; measured && round < COPY_ROUNDS; round++)
        measured = device->ops->replay(device, graph, &times_us[round], err);
    if (graph)
        device->ops->discard(device, graph);
    if (measured)
        *gbps = 2e-3 * (double)bytes * COPIES_A_GRAPH /
                statistics_summarise(times_us, COPY_ROUNDS).median;
    return measured;
}
