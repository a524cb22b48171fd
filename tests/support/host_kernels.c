#include "host_kernels.h"
#include "compile/host.h"
#include "device/device.h"

static const char *const *names;

void host_kernels_compile(const char *path, const char *const *kernels)
{
    g_autofree char *core = g_canonicalize_filename("core", NULL), *source = NULL, *log = NULL;
    g_autoptr(GBytes) binary = NULL;
    ako_error err;
    names = kernels;
    assert_true(g_file_get_contents(path, &source, NULL, NULL));
    if (!host_compile(source, kernels, (const char *[]){core, NULL}, (const char *[]){NULL},
                      &binary, &log, &err) ||
        !binary)
        print_error("%s\n", log ?: err.message);
    assert_non_null(binary);
    assert_true(g_file_set_contents(sandbox_path("kernels.so"), g_bytes_get_data(binary, NULL),
                                    (gssize)g_bytes_get_size(binary), NULL));
}

static bool launch_or_replay(struct device *device, const struct launch *launch,
                             struct host_run *run)
{
    const struct device_ops *ops = device->ops;
    if (!run->replays)
        return ops->launch(device, launch, &run->err);
    void *graph;
    double time_us;
    assert_true(ops->record_begin(device, NULL) && ops->launch(device, launch, NULL));
    assert_true(ops->record_end(device, &graph, NULL));
    for (unsigned i = 0; i < run->replays; i++)
        assert_true(ops->replay(device, graph, &time_us, NULL) && time_us > 0);
    ops->discard(device, graph);
    return true;
}

int host_kernels_run(struct host_run *run)
{
    struct device *device = device_open_cpu(NULL);
    const struct device_ops *ops = device->ops;
    struct launch launch = {.grid = {run->blocks, 1, 1},
                            .block = {run->threads ?: HOST_RUN_THREADS, run->rows ?: 1, 1},
                            .shared_bytes = HOST_RUN_THREADS * sizeof(int),
                            .arg_count = 1};
    int index = 0, result = -1;
    while (!g_str_equal(names[index], run->kernel))
        index++;
    g_autofree char *symbol = g_strdup_printf("ako_entry_%d", index);
    struct buffer buffer = {0};
    void *module = NULL;
    device->shuffle_seed = run->seed;
    assert_true(ops->start(device, NULL) && ops->allocate(device, 8, &buffer, NULL));
    assert_true(ops->load(device, sandbox_path("kernels.so"), &module, NULL));
    assert_true(ops->function(device, module, symbol, &launch.function, NULL));
    assert_true(ops->write(device, buffer.address, &run->start, sizeof run->start, NULL));
    memcpy(launch.arg_bytes, &buffer.address, sizeof buffer.address);
    if (launch_or_replay(device, &launch, run))
        assert_true(ops->read(device, &result, buffer.address, sizeof result, NULL));
    ops->release(device, &buffer);
    ops->unload(device, module);
    ops->close(device);
    return result;
}
