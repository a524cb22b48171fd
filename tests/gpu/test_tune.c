/* `ako tune` on a card. */
#include "cache/entry.h"
#include "compile/compile.h"
#include "measure/gauge.h"
#include "tests/support/expect.h"
#include "tests/support/tuning.h"

#define ONE_SHAPE "--shape rows=512,hidden=1024 "

/* The case itself is below 2^31 elements; the top of its bucket is not. */
static void test_32_bit_offsets_fail_within_the_bucket(G_GNUC_UNUSED void **state)
{
    const json_t *result = json_array_get(
        tuning_results(0, "sed -i 's/32, 64/64/' right.cu && " DERIVE(
                              "narrow", "s/(long long)blockIdx.x/(int)blockIdx.x/; s/\\[64/[32/")
                              TUNE "--variant right.cu --shape rows=4200000,hidden=260"),
        0);
    assert_true(entry_number(result, "serves.max_span") > 0x1p31);
    const char *output = sandbox_run(
        1, "ako check norm.yaml --dtype bf16 --variant narrow.cu --shape rows=4200000,hidden=260");
    assert_holds(output, "rows=8388608");
}

static void test_two_tunes_take_turns(G_GNUC_UNUSED void **state)
{
    sandbox_run(0, TUNE "--shape rows=1..4096,hidden=1024 --cache a.json & " TUNE
                        "--shape rows=1..4096,hidden=1024 --cache b.json && wait $!");
    const json_t *a = json_object_get(sandbox_read_json("a.json"), "entries"),
                 *b = json_object_get(sandbox_read_json("b.json"), "entries");
    assert_int_equal(json_array_size(a), 13);
    for (size_t i = 0; i < json_array_size(a); i++)
        assert_float_equal(entry_time_us(entry_winner(json_array_get(a, i))) /
                               entry_time_us(entry_winner(json_array_get(b, i))),
                           1, 0.15);
}

static void open_harness(struct harness *harness)
{
    ako_error err = {0};
    enum build_outcome outcome = BUILD_ERROR;
    struct device *device = device_open("cuda", &err);
    expect_ok(device && device->ops->start(device, &err), &err);
    struct compiler *compiler = compiler_open(&device->info, &err);
    json_auto_t *none = json_object(), *plans = json_array();
    for (int part = 0; part < harness_part_count(&device->info); part++) {
        g_autoptr(variant_t) variant = harness_variant(&device->info, part);
        struct build *build = compiler_submit(compiler, variant, none, NULL, NULL);
        expect_ok(build_wait(build, &outcome, &err), &err);
        json_array_append_new(plans, build_plan(build));
    }
    expect_ok(harness_open(harness, device, plans, &err), &err);
    compiler_close(compiler);
}

/* This process keeps the card busy for three seconds, and takes no lock. */
static void test_nothing_is_stored_while_the_card_is_busy(G_GNUC_UNUSED void **state)
{
    ako_error err = {0};
    struct harness harness;
    sandbox_run(0, TUNE ONE_SHAPE "--cache warm.json");
    open_harness(&harness);
    expect_ok(gauge_spin(&harness, 3500000000, &err), &err);
    sandbox_run(0, TUNE ONE_SHAPE
                "--cache c.json & sleep 3 && test ! -e c.json && wait $! && test -e c.json");
    expect_ok(harness_wait(&harness, &err), &err);
    struct device *device = harness.device;
    harness_close(&harness);
    device->ops->close(device);
}

/* The library beats the plain kernel many times over. */
static void test_export_takes_the_own_kernel_where_a_library_wins(G_GNUC_UNUSED void **state)
{
    const json_t *result = json_array_get(
        tuning_results(
            0, "ako tune gemm --json --dtype bf16 --shape m=256,n=512,k=2048 --variant "
               "\"$ROOT/variants/gemm/plain.cu\" --variant \"$ROOT/variants/gemm/cublaslt.cu\""),
        0);
    if (g_str_equal(entry_text(tuning_candidate(result, "cublaslt"), "verdict"), "skipped"))
        skip();
    assert_string_equal(entry_text(result, "winner.variant"), "cublaslt");
    assert_string_equal(entry_text(tuning_candidate(result, "plain"), "checked"), "full");
    assert_holds(sandbox_run(0, "ako explain gemm"), "own:     plain");
    assert_holds(sandbox_run(0, "ako export && cat ako_kernels.c"), "/* plain ");
}

int main(void)
{
    g_setenv("DEVICE", "cuda", true);
    const struct CMUnitTest tests[] = {
        TUNING_TESTS,
        tuning_test(test_32_bit_offsets_fail_within_the_bucket),
        tuning_test(test_export_takes_the_own_kernel_where_a_library_wins),
        tuning_test(test_two_tunes_take_turns),
        tuning_test(test_nothing_is_stored_while_the_card_is_busy),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
