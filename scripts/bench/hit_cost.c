/* What a hit in libako costs beyond the bare launch of the same kernel, with 10,000 entries loaded.
 *
 * Usage: hit_cost BUNDLE, where BUNDLE holds rmsnorm in bf16 at rows=16,hidden=4096. Its catalog is
 * filled up with copies of that entry for other widths, which are never launched. */
#include "ako.h"
#include "cache/entry.h"
#include "device/cuda_device.h"
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { ENTRIES = 10000, ROWS = 16, HIDDEN = 4096, BATCH = 100, ROUNDS = 1001 };
static const double TARGET_US = 0.2;

static ako_error err;

static void need(bool ok)
{
    if (ok)
        return;
    fprintf(stderr, "hit_cost: %s\n", err.message);
    exit(2);
}

static double now_us(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

static int by_value(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double median(double *values)
{
    qsort(values, ROUNDS, sizeof *values, by_value);
    return values[ROUNDS / 2];
}

/* Returns the real entry, which ends up last. */
static json_t *fill_catalog(json_t *catalog, const char *path)
{
    json_t *entries = json_array(), *real = NULL, *entry;
    size_t index;
    json_array_foreach(entry_get(catalog, "entries"), index,
                       entry) if (entry_number(entry, "shape.rows") == ROWS &&
                                  entry_number(entry, "shape.hidden") == HIDDEN &&
                                  json_object_size(entry_get(entry, "shape")) == 2 &&
                                  g_str_equal(entry_text(entry, "dtype"), "bf16") &&
                                  g_str_equal(entry_text(entry, "timing"), "lone")) real = entry;
    need(real || fail(&err, AKO_BAD_INPUT, "%s lacks bf16 at rows=16,hidden=4096", path));
    for (int i = 1; i < ENTRIES; i++) {
        json_array_append_new(entries, entry = json_deep_copy(real));
        json_integer_set(entry_get(entry, "shape.hidden"), HIDDEN + i);
    }
    json_array_append(entries, real);
    json_object_set_new(catalog, "entries", entries);
    need(json_dump_file(catalog, path, JSON_COMPACT) == 0 ||
         fail(&err, AKO_BAD_INPUT, "cannot write %s", path));
    return real;
}

struct bench {
    struct cuda_device *cuda;
    struct buffer buffers[3];
    struct launch launch;
    void *args[MAX_ARGS];
    double *scalar; /* these take a new value for each launch */
    int64_t *size;
};

static void prepare_bare(struct bench *bench, const char *bundle, const json_t *catalog,
                         const json_t *entry)
{
    struct device *device = &bench->cuda->base;
    struct signature *signature =
        signature_parse(json_array_get(entry_get(catalog, "signatures"), 0), &err);
    struct plan *plan = signature ? plan_parse(entry_get(entry, "plan"), signature, &err) : NULL;
    g_autofree char *path = g_build_filename(bundle, entry_text(entry, "file"), NULL);
    struct call call;
    need(plan && device_load_plan(device, plan, path, &err) &&
         call_from_json(signature, entry_get(entry, "shape"), &call, &err));
    need((plan->step_count == 1 && !plan->scratch_count) ||
         fail(&err, AKO_BAD_INPUT, "the winner is not one plain launch"));
    call.sm = device->info.sm;
    call.sm_count = device->info.sm_count;
    for (int i = 0; i < 3; i++)
        call.tensors[i].address = bench->buffers[i].address;
    need(plan_bind(plan, 0, &call, NULL, false, &bench->launch, &err));
    for (int i = 0; i < bench->launch.arg_count; i++)
        bench->args[i] = bench->launch.arg_bytes + bench->launch.arg_offsets[i];
}

/* Each batch starts on an idle stream and is too short to fill its queue. */
static double time_batch(struct bench *bench, ako_op *op, const ako_call *call)
{
    const struct cuda_driver *driver = bench->cuda->driver;
    const struct launch *launch = &bench->launch;
    CUlaunchAttribute cluster = {
        .id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION,
        .value.clusterDim = {launch->cluster[0], launch->cluster[1], launch->cluster[2]}};
    CUlaunchConfig config = {launch->grid[0],
                             launch->grid[1],
                             launch->grid[2],
                             launch->block[0],
                             launch->block[1],
                             launch->block[2],
                             launch->shared_bytes,
                             bench->cuda->stream,
                             &cluster,
                             launch->cluster[0] * launch->cluster[1] * launch->cluster[2] > 1};
    need(CUDA_TRY(driver, &err, StreamSynchronize, bench->cuda->stream));
    double start_us = now_us();
    for (int i = 0; i < BATCH; i++, *bench->scalar += 1e-12, ++*bench->size)
        need(op ? ako_launch(op, call, &err) == AKO_OK
                : CUDA_TRY(driver, &err, LaunchKernelEx, &config, launch->function, bench->args,
                           NULL));
    return (now_us() - start_us) / BATCH;
}

static void print_extra(struct bench *bench, ako_op *op, const ako_call *call, const char *what)
{
    double extra_us[ROUNDS];
    for (int i = 0; i < ROUNDS; i++)
        extra_us[i] = time_batch(bench, op, call) - time_batch(bench, NULL, call);
    printf("a hit whose %s new: extra %.3f us\n", what, median(extra_us));
}

static bool compare(struct bench *bench, const char *bundle)
{
    ako_tensor tensors[3];
    static const int64_t shape[] = {ROWS, HIDDEN};
    for (int i = 0; i < 3; i++)
        tensors[i] = (ako_tensor){GSIZE_TO_POINTER(bench->buffers[i].address), AKO_BF16, 2 - i % 2,
                                  shape + i % 2, NULL};
    double unused_scalar = 0;
    int64_t unused_size = 0;
    bench->scalar = &unused_scalar;
    bench->size = &unused_size;
    ako_call call = {.tensors = tensors, .tensor_count = 3, .stream = bench->cuda->stream};
    double start_us = now_us(), bare_us[ROUNDS], ako_us[ROUNDS], extra_us[ROUNDS];
    ako_cache *cache = ako_open(&(ako_options){.bundle = bundle}, &err);
    ako_op *op = cache ? ako_get_op(cache, "rmsnorm", &err) : NULL;
    need(op && ako_launch(op, &call, &err) == AKO_OK);
    printf("open and first launch, %d entries: %.0f ms\n", ENTRIES, (now_us() - start_us) / 1e3);
    for (int i = 0; i < ROUNDS; i++) {
        for (int turn = i; turn < i + 2; turn++)
            (turn % 2 ? ako_us : bare_us)[i] = time_batch(bench, turn % 2 ? op : NULL, &call);
        extra_us[i] = ako_us[i] - bare_us[i];
    }
    double extra = median(extra_us), eps = 1e-6;
    call.scalars = bench->scalar = &eps;
    call.scalar_count = 1;
    print_extra(bench, op, &call, "scalar is");
    /* The stride of a single slice changes no launch, but libako must look at it as at a new size. */
    int64_t nested[] = {1, ROWS, HIDDEN}, strides[] = {1, HIDDEN, 1};
    tensors[0] = (ako_tensor){tensors[0].data, AKO_BF16, 3, nested, strides};
    bench->size = strides;
    print_extra(bench, op, &call, "sizes are");
    printf("%s: bare launch %.3f us, ako_launch %.3f us, extra %.3f us (quartiles %.3f and %.3f; "
           "target %.1f): %s\n",
           bench->cuda->base.info.name, median(bare_us), median(ako_us), extra,
           extra_us[ROUNDS / 4], extra_us[3 * ROUNDS / 4], TARGET_US,
           extra <= TARGET_US ? "met" : "MISSED");
    return extra <= TARGET_US;
}

int main(int argc, char **argv)
{
    static struct bench bench;
    need(argc == 2 || fail(&err, AKO_BAD_INPUT, "give a bundle's folder, which is changed"));
    g_autofree char *path = g_build_filename(argv[1], "rmsnorm.json", NULL);
    json_auto_t *catalog = json_load_file(path, 0, NULL);
    const json_t *entry = fill_catalog(catalog, path);
    struct device *device = device_open_cuda(0, &err);
    need(device && device->ops->start(device, &err));
    bench.cuda = cuda_of(device);
    for (int i = 0; i < 3; i++)
        need(device->ops->allocate(device, 2L * ROWS * HIDDEN, &bench.buffers[i], &err));
    prepare_bare(&bench, argv[1], catalog, entry);
    return compare(&bench, argv[1]) ? 0 : 1;
}
