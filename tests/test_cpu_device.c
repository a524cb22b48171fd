/* The CPU device, with kernels from the host compiler. */
#include "compile/host.h"
#include "device/device.h"
#include "tests/support/host_kernels.h"

enum { THREADS = HOST_RUN_THREADS };
static const char *const KERNELS[] = {"warp_functions",
                                      "narrow_types",
                                      "neighbours<true>",
                                      "neighbours<false>",
                                      "unwritten_shared",
                                      "plain_update",
                                      "wait_for_previous",
                                      "wait_for_all",
                                      "take_ticket",
                                      "before_start",
                                      "far_past_end",
                                      "misaligned",
                                      "traps",
                                      "asserts",
                                      "past_shared",
                                      "deadlocks",
                                      NULL};
static const char *const NONE[] = {NULL};

static int compile_kernels(void **state)
{
    sandbox_setup(state);
    host_kernels_compile("tests/cpu_device/kernels.cu", KERNELS);
    return 0;
}

#define RESULT(...) host_kernels_run(&(struct host_run){.kernel = __VA_ARGS__})

static void test_right_kernels_work_in_any_order(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 10; seed++) {
        assert_int_equal(RESULT("warp_functions", 3, .seed = seed), 3 * 2 * 20);
        assert_int_equal(RESULT("neighbours<true>", 20, .seed = seed), 20 * THREADS);
        assert_int_equal(RESULT("wait_for_previous", 600, 4, .seed = seed), 600);
        assert_int_equal(RESULT("wait_for_all", 32, .seed = seed), 32);
    }
}

static void test_narrow_types_round_to_nearest_even(void **state)
{
    (void)state;
    struct host_run run = {"narrow_types", .blocks = 1, .threads = 1};
    host_kernels_run(&run);
    assert_string_equal(run.err.message, "");
}

static void test_races_and_unwritten_shared_memory_show(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 10; seed++) {
        assert_in_range(RESULT("neighbours<false>", 1, .seed = seed), 0, THREADS - 1);
        assert_in_range(RESULT("plain_update", 32, .seed = seed), 1, 31);
        assert_int_equal(RESULT("unwritten_shared", 20, .seed = seed), 20 * THREADS);
    }
}

static void test_the_seed_decides_the_order(void **state)
{
    (void)state;
    int first = RESULT("take_ticket", 100, .seed = 1);
    assert_int_equal(RESULT("take_ticket", 100, .seed = 1), first);
    assert_int_not_equal(RESULT("take_ticket", 100, .seed = 2), first);
}

static void test_a_graph_runs_only_when_replayed(void **state)
{
    (void)state;
    assert_int_equal(RESULT("plain_update", 1, .replays = 3), 3);
}

static void test_faults_are_named(void **state)
{
    (void)state;
    static const struct {
        const char *kernel, *words;
        unsigned threads;
    } faults[] = {
        {"before_start", "illegal address", THREADS},
        {"far_past_end", "illegal address", THREADS},
        {"past_shared", "illegal address", THREADS},
        {"misaligned", "misaligned address", THREADS},
        {"traps", "trap", THREADS},
        {"asserts", "*out == 7", THREADS},
        {"deadlocks", "deadlock", THREADS},
        {"plain_update", "invalid launch", 1025},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(faults); i++) {
        struct host_run run = {faults[i].kernel, .blocks = 20, .threads = faults[i].threads};
        host_kernels_run(&run);
        assert_holds(run.err.message, faults[i].words);
        assert_int_equal(run.err.status, AKO_FAULT);
    }
}

static void test_huge_buffers_cost_only_what_is_touched(void **state)
{
    (void)state;
    struct device *device = device_open_cpu(NULL);
    struct buffer buffer;
    ako_error err;
    assert_true(device->ops->allocate(device, INT64_C(64) << 30, &buffer, NULL));
    assert_true(device->ops->fill(device, buffer.address + buffer.bytes - 1, 1, 1, NULL));
    device->ops->release(device, &buffer);
    assert_false(device->ops->allocate(device, INT64_MAX, &buffer, &err));
    assert_int_equal(err.status, AKO_NO_MEMORY);
    device->ops->close(device);
}

static void test_flags_are_translated_and_errors_logged(void **state)
{
    (void)state;
    const char *const flags[] = {"--use_fast_math", "--define-macro=WORD=missing", NULL};
    g_autofree char *log = NULL;
    GBytes *binary;
    assert_true(host_compile("WORD a;", NONE, NONE, flags, &binary, &log, NULL));
    assert_null(binary);
    assert_non_null(strstr(log, "'missing' does not name a type"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_right_kernels_work_in_any_order),
        cmocka_unit_test(test_narrow_types_round_to_nearest_even),
        cmocka_unit_test(test_races_and_unwritten_shared_memory_show),
        cmocka_unit_test(test_the_seed_decides_the_order),
        cmocka_unit_test(test_a_graph_runs_only_when_replayed),
        cmocka_unit_test(test_faults_are_named),
        cmocka_unit_test(test_huge_buffers_cost_only_what_is_touched),
        cmocka_unit_test(test_flags_are_translated_and_errors_logged),
    };
    return cmocka_run_group_tests(tests, compile_kernels, sandbox_teardown);
}
