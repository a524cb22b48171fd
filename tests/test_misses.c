/* libako with the ako program behind it, on the CPU device. */
#include "tests/support/expect.h"

#include "cache/entry.h"
#include "device/cuda_driver.h"
#include "tests/fake_cuda/fake_cuda.h"
#include <signal.h>

enum { COLUMNS = 40, MAX_ROWS = 8 };

static ako_error err;
static ako_cache *cache;
static ako_op *op;
static ako_choice choice;

static int set_up(void **state)
{
    sandbox_setup(state);
    sandbox_run(0, "ako new shift && sed -i 's/\\[128, 256\\]/[32]/' shift.cu");
    return 0;
}

static int tear_down(void **state)
{
    g_clear_pointer(&cache, ako_close);
    signal(SIGCHLD, SIG_DFL);
    return sandbox_teardown(state);
}

static void open_with(ako_options options)
{
    ako_close(cache);
    cache = ako_open(&options, &err);
    op = cache ? ako_get_op(cache, sandbox_path("shift.yaml"), &err) : NULL;
    expect_ok(op, &err);
}

/* Runs y = 2x + bias and checks the result. */
static bool run(int64_t rows)
{
    _Alignas(64) float x[MAX_ROWS * COLUMNS], bias[COLUMNS], y[MAX_ROWS * COLUMNS] = {0};
    for (int i = 0; i < MAX_ROWS * COLUMNS; i++)
        bias[i % COLUMNS] = x[i] = (float)i;
    int64_t shape[] = {rows, COLUMNS};
    ako_tensor tensors[] = {{x, AKO_FP32, 2, shape, NULL},
                            {bias, AKO_FP32, 1, shape + 1, NULL},
                            {y, AKO_FP32, 2, shape, NULL}};
    ako_call call = {
        .tensors = tensors, .tensor_count = 3, .scalars = (double[]){2}, .scalar_count = 1};
    if (ako_choose(op, &call, &choice, &err) != AKO_OK)
        return false;
    assert_true(y[1] == 0);
    g_autofree void *scratch = call.scratch = g_malloc(call.scratch_bytes = choice.scratch_bytes);
    expect_ok(ako_launch(op, &call, &err) == AKO_OK, &err);
    for (int i = 0; i < MAX_ROWS * COLUMNS; i++)
        assert_true(y[i] == (i < rows * COLUMNS ? 2 * x[i] + bias[i % COLUMNS] : 0));
    return true;
}

static void test_a_miss_is_tuned_once_and_served_until_the_op_changes(G_GNUC_UNUSED void **state)
{
    open_with((ako_options){.cpu = true});
    expect_ok(run(7), &err);
    assert_holds(sandbox_read("home/kernel_cache.json"), choice.id);
    open_with((ako_options){.cpu = true, .on_miss = AKO_MISS_FAIL});
    expect_ok(run(5), &err);
    expect_error(run(4), &err, AKO_NOT_TUNED, "--shape rows=4,columns=40");

    /* As in a fresh checkout of a committed cache. */
    sandbox_run(0, "rm -r home/store && cp home/kernel_cache.json before");
    open_with((ako_options){.cpu = true});
    expect_ok(run(7), &err);
    sandbox_run(0, "cmp before home/kernel_cache.json");

    sandbox_run(0, "ako export --bundle bundle && sed -i 's/ + bias/ - bias/' shift.yaml");
    expect_error(ako_warm(op, AKO_FP32, "rows=1,columns=40", 0, &err) == AKO_OK, &err,
                 AKO_BAD_INPUT, "changed since it was opened");
    open_with((ako_options){.cpu = true, .on_miss = AKO_MISS_FAIL});
    expect_error(run(7), &err, AKO_NOT_TUNED, "no decision");

    sandbox_run(0, "rm -r home shift.* && chmod -R a-w bundle");
    ako_options bundled = {.cpu = true, .bundle = sandbox_path("bundle"), .program = "/nowhere"};
    open_with(bundled);
    expect_ok(run(6), &err);
    expect_error(run(2), &err, AKO_NOT_TUNED, "read-only");
    bundled.on_miss = AKO_MISS_REFERENCE;
    open_with(bundled);
    expect_ok(run(2), &err);
    assert_string_equal(choice.variant, "reference");
}

static void test_recorded_misses_can_be_tuned(G_GNUC_UNUSED void **state)
{
    open_with((ako_options){
        .cpu = true, .on_miss = AKO_MISS_REFERENCE, .record = sandbox_path("new/misses/ako.yaml")});
    expect_ok(run(3) && run(4) && run(1), &err);
    assert_string_equal(choice.variant, "reference");
    assert_string_equal(
        sandbox_run(0, "grep -c columns new/misses/ako.yaml && ! test -e home/kernel_cache.json"),
        "2\n");
    sandbox_run(0, "cd new/misses && ako tune --device cpu");
    open_with(
        (ako_options){.cpu = true, .on_miss = AKO_MISS_FAIL, .record = sandbox_path("shift.cu")});
    expect_ok(run(4) && run(1), &err);
    expect_error(run(2), &err, AKO_UNAVAILABLE, "is not such a record");
}

static void test_a_warm_up_serves_its_whole_range(G_GNUC_UNUSED void **state)
{
    signal(SIGCHLD, SIG_IGN); /* as some servers do */
    open_with(
        (ako_options){.cpu = true, .on_miss = AKO_MISS_FAIL, .cache = sandbox_path("own.json")});
    expect_ok(ako_warm(op, AKO_FP32, "rows=2..4,columns=40", 0, &err) == AKO_OK, &err);
    expect_ok(run(2) && run(3) && run(4), &err);
    expect_error(ako_warm(op, AKO_FP32, "rows=2,colums=40", 0, &err) == AKO_OK, &err,
                 AKO_UNAVAILABLE, "did you mean 'columns'?");
}

static void test_a_miss_that_cannot_be_tuned_names_the_cure(G_GNUC_UNUSED void **state)
{
    struct fake_cuda *fake = fake_cuda_load();
    CUcontext context;
    cuda_driver(NULL)->DevicePrimaryCtxRetain(&context, 0);
    cuda_driver(NULL)->CtxSetCurrent(context);
    fake->capturing = true;
    open_with((ako_options){0});
    expect_error(run(2), &err, AKO_NOT_TUNED, "before the capture");

    open_with((ako_options){.cpu = true});
    sandbox_write("home/kernel_cache.json", "{");
    expect_error(run(2), &err, AKO_BAD_INPUT, "kernel_cache.json");
    ako_close(cache);
    cache = ako_open(&(ako_options){.program = "/nowhere/ako"}, NULL);
    expect_error(ako_get_op(cache, "shift", &err), &err, AKO_UNAVAILABLE, "set AKO_PROGRAM");
}

/* As if a library had won on another machine, and the real winner were the entry's own kernel. */
static void test_the_own_kernel_serves_where_the_library_is_absent(G_GNUC_UNUSED void **state)
{
#define TUNE_SHIFT "ako tune shift.yaml --device cpu --dtype fp32 --shape rows=7,columns=40"
    sandbox_run(0, TUNE_SHIFT);
    json_t *file = sandbox_read_json("home/kernel_cache.json");
    json_t *entry = json_array_get(entry_get(file, "entries"), 0);
    json_object_set_new(entry, "own",
                        json_pack("{so sO}", "winner", json_deep_copy(entry_get(entry, "winner")),
                                  "serves", entry_get(entry, "serves")));
    json_object_set_new(entry_get(entry, "winner.plan"), "steps",
                        json_from("[{'library': 'cublaslt_matmul', 'args': ['x', 'x', 'y', '1', "
                                  "'1', '1', '1', '1', '1', '0', 'x', '0']}]"));
    json_dump_file(file, sandbox_path("home/kernel_cache.json"), 0);
    assert_holds(sandbox_run(0, "rm -r home/store && " TUNE_SHIFT), "0 tuned");
    open_with((ako_options){.cpu = true, .on_miss = AKO_MISS_FAIL});
    expect_ok(run(7), &err);
    assert_lacks(sandbox_run(0, "ako export --bundle bundle && cat bundle/shift.json"), "cublaslt");
    assert_holds(sandbox_run(0, "ako cache verify --validate --device cpu"), "validated 2");

    json_object_set_new(entry_get(entry, "own.winner.plan"), "binary", json_string("lost"));
    json_dump_file(file, sandbox_path("home/kernel_cache.json"), 0);
    assert_holds(sandbox_run(0, TUNE_SHIFT), "1 tuned");
}

static void test_the_export_command_writes_c_for_one_gpu(G_GNUC_UNUSED void **state)
{
    sandbox_run(0, "ako tune shift.yaml --device cpu --dtype fp32 --shape rows=1,columns=8");
    assert_holds(sandbox_run(2, "ako export"), "use --bundle");
    sandbox_run(0, "sed -i 's/\"device\": \"cpu\"/\"device\": \"A GPU\"/; s/\"emulated\": "
                   "true/\"emulated\": false/' home/kernel_cache.json");
    assert_holds(sandbox_run(0, "ako export shift -o out/mine.c"), "Wrote 1 decision");
    assert_holds(sandbox_read("out/mine.h"), "CUresult mine_shift_fp32(");
    assert_holds(sandbox_run(3, "ako export --bundle bundle"), "no A GPU");
    assert_holds(sandbox_run(1, "rm -r home/store && ako export"), "not in the store");
}

int main(void)
{
#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)
    const struct CMUnitTest tests[] = {
        TEST(test_a_miss_is_tuned_once_and_served_until_the_op_changes),
        TEST(test_recorded_misses_can_be_tuned),
        TEST(test_a_warm_up_serves_its_whole_range),
        TEST(test_a_miss_that_cannot_be_tuned_names_the_cure),
        TEST(test_the_own_kernel_serves_where_the_library_is_absent),
        TEST(test_the_export_command_writes_c_for_one_gpu),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
