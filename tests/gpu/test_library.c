/* libako and exported C on a card. The tests share one cache, in which the first tunes a shape. */
#include "tests/support/expect.h"

#include "device/cuda_driver.h"
#include <dlfcn.h>
#include <math.h>

enum { HIDDEN = 1024, TUNED_ROWS = 16, MANY_ROWS = 3000, REPEATS = 20 };

static ako_error err;
static const struct cuda_driver *driver;

#define CUDA(name, ...) expect_ok(CUDA_TRY(driver, &err, name, __VA_ARGS__), &err)

static int set_up(void **state)
{
    CUcontext context;
    if (!(driver = cuda_driver(&err)) || driver->DevicePrimaryCtxRetain(&context, 0) ||
        driver->CtxSetCurrent(context))
        return print_error("%s\n", err.message), -1;
    return sandbox_setup(state);
}

/* Managed, and left to the end of the process. */
static void *allocate(size_t bytes)
{
    PFN_cuMemAllocManaged_v6000 managed =
        dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuMemAllocManaged");
    CUdeviceptr address;
    assert_int_equal(managed(&address, bytes + 1, CU_MEM_ATTACH_GLOBAL), CUDA_SUCCESS);
    return GSIZE_TO_POINTER(address);
}

/* A call with its own stream, tensors and scratch. */
struct job {
    int64_t shape[2];
    float *x, *w, *y;
    ako_tensor tensors[3];
    ako_call call;
};

static void draw(struct job *job, float seed)
{
    for (int i = 0; i < job->shape[0] * HIDDEN; i++) {
        job->w[i % HIDDEN] = job->x[i] = seed * sinf(seed * (float)(i % 9973));
        job->y[i] = NAN;
    }
}

static void job_start(struct job *job, int64_t rows, float seed)
{
    size_t bytes = sizeof(float) * rows * HIDDEN;
    *job = (struct job){.shape = {rows, HIDDEN},
                        allocate(bytes),
                        allocate(bytes),
                        allocate(bytes),
                        .call = {.tensors = job->tensors, .tensor_count = 3}};
    job->tensors[0] = (ako_tensor){job->x, AKO_FP32, 2, job->shape, NULL};
    job->tensors[1] = (ako_tensor){job->w, AKO_FP32, 1, job->shape + 1, NULL};
    job->tensors[2] = (ako_tensor){job->y, AKO_FP32, 2, job->shape, NULL};
    CUDA(StreamCreate, (CUstream *)&job->call.stream, CU_STREAM_NON_BLOCKING);
    draw(job, seed);
}

static void give_scratch(ako_op *op, struct job *job)
{
    ako_choice choice;
    expect_ok(ako_choose(op, &job->call, &choice, &err) == AKO_OK, &err);
    job->call.scratch = allocate(job->call.scratch_bytes = choice.scratch_bytes);
}

static void expect_right(const struct job *job)
{
    CUDA(StreamSynchronize, job->call.stream);
    for (int64_t at = 0; at < job->shape[0] * HIDDEN; at += HIDDEN) {
        double squares = 0;
        for (int c = 0; c < HIDDEN; c++)
            squares += (double)job->x[at + c] * job->x[at + c];
        for (int c = 0; c < HIDDEN; c++)
            assert_true(fabs(job->y[at + c] -
                             job->x[at + c] / sqrt(squares / HIDDEN + 1e-6) * job->w[c]) < 1e-4);
    }
}

static ako_op *open_op(ako_options options, ako_cache **cache)
{
    ako_op *op = ako_get_op(*cache = ako_open(&options, &err), "rmsnorm", &err);
    expect_ok(op, &err);
    return op;
}

static CUgraphExec capture(ako_op *op, const struct job *job, ako_status expected)
{
    CUgraph graph;
    CUgraphExec runnable;
    CUDA(StreamBeginCapture, job->call.stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
    for (int i = 0; i < REPEATS; i++)
        expect_ok(ako_launch(op, &job->call, &err) == expected, &err);
    CUDA(StreamEndCapture, job->call.stream, &graph);
    CUDA(GraphInstantiateWithFlags, &runnable, graph, 0);
    return runnable;
}

static void test_a_miss_fails_under_capture_and_is_tuned_outside_it(G_GNUC_UNUSED void **state)
{
    ako_cache *cache;
    ako_op *op = open_op((ako_options){0}, &cache);
    struct job job;
    job_start(&job, TUNED_ROWS, 1);
    capture(op, &job, AKO_NOT_TUNED);
    assert_holds(err.message, "ako_warm");
    give_scratch(op, &job);
    expect_ok(ako_launch(op, &job.call, &err) == AKO_OK, &err);
    expect_right(&job);
    ako_close(cache);

    /* A new cache loads its kernel inside the capture. */
    draw(&job, 2);
    CUDA(GraphLaunch, capture(open_op((ako_options){0}, &cache), &job, AKO_OK), job.call.stream);
    expect_right(&job);
    ako_close(cache);
}

/* The reference keeps its sums in scratch, and is slow enough for the two to overlap. */
static void test_two_streams_and_two_graphs_run_at_once_from_a_bundle(G_GNUC_UNUSED void **state)
{
    sandbox_run(0, "ako export --bundle bundle");
    ako_cache *cache;
    ako_op *op = open_op(
        (ako_options){.bundle = sandbox_path("bundle"), .on_miss = AKO_MISS_REFERENCE}, &cache);
    for (int64_t rows = TUNED_ROWS; rows; rows = rows == TUNED_ROWS ? MANY_ROWS : 0) {
        struct job jobs[2];
        CUgraphExec graphs[2];
        for (int i = 0; i < 2; i++) {
            job_start(&jobs[i], rows, (float)i + 1);
            give_scratch(op, &jobs[i]);
            graphs[i] = capture(op, &jobs[i], AKO_OK);
        }
        for (int i = 0; i < 2 * REPEATS; i++)
            expect_ok(ako_launch(op, &jobs[i % 2].call, &err) == AKO_OK, &err);
        for (int i = 0; i < 2; i++) {
            expect_right(&jobs[i]);
            draw(&jobs[i], (float)i + 3);
        }
        for (int i = 0; i < 2; i++)
            CUDA(GraphLaunch, graphs[i], jobs[i].call.stream);
        for (int i = 0; i < 2; i++)
            expect_right(&jobs[i]);
    }
    ako_close(cache);
}

static void export_and_run(const char *op)
{
    g_autofree char *command = g_strdup_printf(
        "ako export %s -o kernels && cuda=${CUDA_HOME:-/usr/local/cuda} && "
        "cc -O1 -I. -I\"$cuda/include\" kernels.c \"$ROOT/tests/fixtures/export/%s_main.c\" "
        "-L\"$cuda/lib64/stubs\" -lcuda -lm -o main && ./main",
        op, op);
    assert_holds(sandbox_run(0, command), "all right");
}

static void test_exported_c_needs_only_the_driver(G_GNUC_UNUSED void **state)
{
    export_and_run("rmsnorm");
}

static void test_exported_c_makes_tensor_maps_for_each_call(G_GNUC_UNUSED void **state)
{
    int major;
    CUDA(DeviceGetAttribute, &major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 0);
    if (major != 9)
        skip();
    sandbox_run(0, "ako tune gemm --dtype bf16 --shape m=65..128,n=512,k=256,a.stride0=320 "
                   "--variant \"$ROOT/variants/gemm/tiles.cu\"");
    export_and_run("gemm");
    assert_holds(sandbox_read("kernels.c"), "encode_map(c, ");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_miss_fails_under_capture_and_is_tuned_outside_it),
        cmocka_unit_test(test_two_streams_and_two_graphs_run_at_once_from_a_bundle),
        cmocka_unit_test(test_exported_c_needs_only_the_driver),
        cmocka_unit_test(test_exported_c_makes_tensor_maps_for_each_call),
    };
    return cmocka_run_group_tests(tests, set_up, sandbox_teardown);
}
