/* `ako tune` and `ako check`, on the CPU device. */
#include "base/paths.h"
#include "cache/entry.h"
#include "tests/support/expect.h"
#include "tests/support/tuning.h"
#include "tune/agenda.h"

#define ONE_SHAPE "--shape rows=4,hidden=256 "
#define NO_EPS DERIVE("bare", "s/ + eps//")

static void test_winner_that_fails_the_full_contract_is_not_stored(G_GNUC_UNUSED void **state)
{
    const json_t *result =
        json_array_get(tuning_results(1, NO_EPS TUNE ONE_SHAPE "--variant bare.cu"), 0);
    assert_string_equal(entry_text(result, "winner.variant"), "reference");
    assert_string_equal(entry_text(tuning_candidate(result, "bare"), "verdict"), "wrong");
    assert_holds(sandbox_run(1, TUNE ONE_SHAPE "--variant bare.cu"),
                 "every variant that was tried is rejected");
}

static void
test_edited_winner_is_retuned_and_its_rejection_fails_the_run(G_GNUC_UNUSED void **state)
{
    sandbox_run(0, TUNE ONE_SHAPE);
    assert_holds(sandbox_run(1, "sed -i 's/squares = 0/squares = 9/' right.cu && " TUNE ONE_SHAPE),
                 "the former winner is now rejected");
    assert_holds(sandbox_run(0, "ako cache list"), "reference");
}

static void test_stored_winner_competes_with_a_named_variant(G_GNUC_UNUSED void **state)
{
    sandbox_run(0, TUNE ONE_SHAPE);
    const json_t *results = tuning_results(
        0, DERIVE("slow",
                  "s|/\\* FIRST \\*/|for (long long t = clock64(); clock64() - t < 100000;) {}|")
               TUNE ONE_SHAPE "--variant slow.cu");
    assert_string_equal(entry_text(json_array_get(results, 0), "winner.variant"), "right");
    assert_holds(sandbox_run(0, TUNE ONE_SHAPE "--variant slow.cu"), "0 tuned");
}

static void test_range_leaves_no_size_unserved(G_GNUC_UNUSED void **state)
{
    const json_t *results = tuning_results(0, DERIVE("even", "s/rows > 0/rows % 2 == 0/") TUNE
                                           "--variant even.cu --shape rows=2..8,hidden=256");
    assert_int_equal(json_array_size(results), 3);
    assert_string_equal(entry_text(json_array_get(results, 0), "winner.variant"), "even");
    const json_t *last = json_array_get(results, 2);
    json_auto_t *range = json_pack("[ii]", 5, 8);
    assert_string_equal(entry_text(last, "winner.variant"), "reference");
    assert_true(json_equal(entry_get(last, "serves.axes.rows"), range));
}

static void test_size_that_the_winner_rules_out_is_tuned_again(G_GNUC_UNUSED void **state)
{
    sandbox_run(0, DERIVE("even", "s/rows > 0/rows % 2 == 0/") TUNE ONE_SHAPE "--variant even.cu");
    const json_t *result =
        json_array_get(tuning_results(0, TUNE "--variant even.cu --shape rows=3,hidden=256"), 0);
    assert_true(json_is_false(entry_get(result, "cached")));
    assert_true(json_is_true(entry_get(result, "serves.whole")));
}

static void test_fault_at_another_size_of_the_bucket_is_found(G_GNUC_UNUSED void **state)
{
    const char *output = sandbox_run(
        1,
        DERIVE("pairs",
               "s|grid: rows|grid: rows / 2 * 2|") "ako check norm.yaml --device cpu --dtype bf16 "
                                                   "--variant pairs.cu --shape rows=8,hidden=256");
    assert_holds(output, "is never written");
    assert_holds(output, "at rows=5");
}

static void test_bad_candidates_get_their_verdicts(G_GNUC_UNUSED void **state)
{
    const json_t *result = json_array_get(
        tuning_results(
            1,
            DERIVE("typo", "s/rsqrtf/rsqrtg/") DERIVE("few", "s/, eps]/]/") DERIVE(
                "never",
                "s/rows > 0/rows > 99/") "ako check norm.yaml --device cpu --dtype fp32 " ONE_SHAPE
                                         "--variant typo.cu --variant few.cu --variant never.cu"),
        0);
    assert_string_equal(entry_text(tuning_candidate(result, "typo"), "verdict"), "compile_error");
    assert_holds(entry_text(tuning_candidate(result, "typo"), "reason"), "typo.cu(19)");
    assert_string_equal(entry_text(tuning_candidate(result, "few"), "verdict"), "compile_error");
    assert_string_equal(entry_text(tuning_candidate(result, "never"), "verdict"), "skipped");
    assert_holds(sandbox_run(1, "ako check norm.yaml --device cpu --dtype fp32 --variant never.cu"),
                 "no candidate of never could run");
    sandbox_run(0, "test ! -e \"$AKO_HOME/kernel_cache.json\"");
}

#define CHECK "ako check norm.yaml --device cpu --dtype fp32 " ONE_SHAPE

static void test_run_that_skips_every_variant_says_so(G_GNUC_UNUSED void **state)
{
    const char *output = sandbox_run(0, "sed -i 's/rows > 0/rows > 4/' right.cu && " CHECK);
    assert_holds(output, "2 skipped; no variant was checked\n  skipped right: ");
    assert_holds(output, "rows > 4");
    assert_holds(output, "warning: no variant was checked, only");
    assert_holds(sandbox_run(0, CHECK "--json"), "warning: no variant was checked, only");
    assert_holds(sandbox_run(0, CHECK "--shape rows=5,hidden=256"), "checked in 1 of 2 cases");
    assert_holds(sandbox_run(0, TUNE ONE_SHAPE), "  skipped right: ");
    assert_holds(sandbox_run(0, "sed -i 's/rows > 4/rows > 0/; s|/\\* FIRST \\*/|asm(\"pmevent "
                                "1;\");|' right.cu && " CHECK),
                 "  skipped right: it uses something that the CPU device lacks");
}

static void test_read_past_the_end_is_not_blamed_on_alignment(G_GNUC_UNUSED void **state)
{
    const char *output = sandbox_run(
        1, DERIVE("past", "s|/\\* FIRST \\*/|volatile float next = x[start + "
                          "width + 2];|") "ako check norm.yaml --device cpu --dtype fp32 "
                                          "--shape rows=1,hidden=100 --variant past.cu");
    assert_holds(output, "x.align=4");
    assert_holds(output, "look for a read or write past the end");
    assert_lacks(output, "align >= 16");
}

static void test_approximate_tanh_is_pointed_to_fast_tanh(G_GNUC_UNUSED void **state)
{
    sandbox_run(0, "sed -i 's/\\* w(c)/* tanh(w(c))/; s/may_round//' norm.yaml");
    const char *fast = DERIVE("fast", "s/(float)w\\[c]/__tanhf(w[c])/") CHECK "--variant fast.cu";
    assert_holds(sandbox_run(1, fast), "`fast_tanh`");
    assert_holds(
        sandbox_run(1, DERIVE("flag", "2i flags: --use_fast_math") CHECK "--variant flag.cu"),
        "`fast_tanh`");
    assert_lacks(sandbox_run(1, CHECK), "fast_tanh");
    sandbox_run(0, "sed -i 's/tanh/fast_tanh/' norm.yaml");
    sandbox_run(0, fast);
}

static void test_faults_of_the_reference_name_the_spec(G_GNUC_UNUSED void **state)
{
    static const char *const faults[][2] = {
        {"s/rsqrt/rsqr/", "a.yaml:14: unknown function 'rsqr'; did you mean 'rsqrt'?"},
        {"s/w(c)/ww(c)/", "a.yaml:14: unknown name 'ww'; did you mean 'w'?"},
        {"s/+ eps/\u2212 eps/", "a.yaml:14: this line has a character that is not ASCII"},
        {"s/rsqrt/sinh/", "a.yaml:14: 'sinh' is no tensor"},
        {"s/w(c)/w(c) ** 2/", "a.yaml(14)"},
        {"s/w(c)/w(c + 1)/",
         "a.yaml:14: in w(c + 1), is c + 1 always at least 0 and below hidden?"},
        {"s/w(c)/w(c - 1)/", "a.yaml:14: in w(c - 1)"},
        {"s/+ eps/- 1e30/", "any kernel would pass"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(faults); i++) {
        g_autofree char *command =
            g_strdup_printf("sed '%s' norm.yaml > a.yaml && ako check a.yaml --device cpu --dtype "
                            "bf16 --only reference",
                            faults[i][0]);
        assert_holds(sandbox_run(2, command), faults[i][1]);
    }
}

static void test_every_function_of_the_reference_holds_its_budget(G_GNUC_UNUSED void **state)
{
    assert_holds(sandbox_run(0, "ako check functions.yaml --device cpu"), "largest error");
}

static void test_huge_space_needs_a_budget(G_GNUC_UNUSED void **state)
{
    const char *digits = "[0, 1, 2, 3, 4, 5, 6, 7, 8, 9]";
    g_autoptr(GString) command = g_string_new("sed 's/params: {/params: {");
    for (int i = 0; i < 10; i++)
        g_string_append_printf(command, "P%d: %s, ", i, digits);
    g_string_append(command, "/' right.cu > huge.cu && " TUNE ONE_SHAPE "--variant huge.cu");
    assert_holds(sandbox_run(2, command->str), "--budget");
    const json_t *result =
        json_array_get(tuning_results(0, TUNE ONE_SHAPE "--variant huge.cu --budget 1"), 0);
    assert_true(entry_number(result, "origin.space") == 2e10);
    assert_true(entry_time_us(tuning_candidate(result, "huge")) > 0);
}

/* The stand-in driver runs no kernel, so a tune that no failure stops ends at its first verdict. */
static void test_each_failed_driver_call_is_a_clear_error(G_GNUC_UNUSED void **state)
{
    g_autofree char *program = paths_program(), *folder = g_path_get_dirname(program);
    for (int call = 1, untouched = 0; untouched < 30; call++) {
        g_autofree char *command = g_strdup_printf(
            "FAKE_CUDA_FAIL_AT=%d LD_LIBRARY_PATH='%s/../tests/fake_cuda' ako check norm.yaml "
            "--dtype bf16 --only right:THREADS=32 " ONE_SHAPE "; test $(($? / 2)) = 1",
            call, folder);
        const char *output = sandbox_run(0, command);
        assert_holds(output, "ako: ");
        assert_lacks(output, "killed by");
        assert_lacks(output, "Sanitizer");
        untouched = strstr(output, "any kernel would pass") ? untouched + 1 : 0;
    }
}

/* `tired` passes the screen, and is wrong once it has been launched often. */
static void test_only_those_who_finish_a_race_are_finalists(G_GNUC_UNUSED void **state)
{
    sandbox_run(0, DERIVE("baseline.tired", "s|/\\* FIRST \\*/|static int calls; if ((calls += "
                                            "!threadIdx.x) > 20) eps = 9;|; s/32, 64/32/") "true");
    char *paths[] = {(char *)sandbox_path("baseline.tired.cu"), (char *)sandbox_path("right.cu"),
                     NULL};
    struct agenda_request request = {sandbox_path("norm.yaml"), (char *[]){"bf16", NULL},
                                     (char *[]){"rows=1,hidden=256", NULL}, .variant_paths = paths};
    struct tune_options options = {.device = "cpu"};
    ako_error err;
    g_autoptr(agenda_t) agenda = agenda_new();
    g_autoptr(tuner_t) tuner = tuner_open(&options, &err);
    expect_ok(tuner && agenda_add(agenda, &request, true, &err), &err);
    struct agenda_item *item = agenda->items->pdata[0];
    item->tuned.challenger = "right";
    json_auto_t *result = tune_case(tuner, &item->tuned, &err);
    expect_ok(result, &err);
    const json_t *tired = tuning_candidate(result, "baseline.tired");
    assert_holds(entry_text(tired, "reason"), "while it was being timed");
    assert_null(entry_get(tired, "finalist"));
    assert_true(json_is_true(entry_get(tuning_candidate(result, "reference"), "finalist")));
}

static void test_header_may_have_stars(G_GNUC_UNUSED void **state)
{
    assert_holds(
        sandbox_run(0, DERIVE("starred", "2,6s/^/ * /") "ako check norm.yaml --device cpu --dtype "
                                                        "bf16 --variant starred.cu " ONE_SHAPE),
        "2 ok");
}

static void test_winner_from_another_file_leaves_the_entry_current(G_GNUC_UNUSED void **state)
{
    sandbox_run(0, "mv right.cu other.cu && sed 's|/\\* FIRST \\*/|for (long long t = clock64(); "
                   "clock64() - t < 100000;) {}|' other.cu > right.cu && " TUNE ONE_SHAPE
                   "--variant other.cu");
    assert_holds(sandbox_run(0, TUNE ONE_SHAPE), "other:THREADS");
    sandbox_run(0, "ako cache verify --strict");
    assert_holds(sandbox_run(1, "sed -i -E 's/\"THREADS\": [0-9]+/\"THREADS\": 77/' "
                                "\"$AKO_HOME/kernel_cache.json\" && ako cache verify"),
                 "not among");
}

static void test_no_gpu_is_status_3_and_names_the_cure(G_GNUC_UNUSED void **state)
{
    assert_holds(sandbox_run(3, "CUDA_VISIBLE_DEVICES= ako tune norm.yaml"), "--device cpu");
    assert_holds(sandbox_run(2, "ako tune norm.yaml --dtype fp16"), "it has bf16, fp32");
}

int main(void)
{
    g_setenv("DEVICE", "cpu", true);
    const struct CMUnitTest tests[] = {
        TUNING_TESTS,
        tuning_test(test_winner_that_fails_the_full_contract_is_not_stored),
        tuning_test(test_edited_winner_is_retuned_and_its_rejection_fails_the_run),
        tuning_test(test_stored_winner_competes_with_a_named_variant),
        tuning_test(test_range_leaves_no_size_unserved),
        tuning_test(test_size_that_the_winner_rules_out_is_tuned_again),
        tuning_test(test_fault_at_another_size_of_the_bucket_is_found),
        tuning_test(test_bad_candidates_get_their_verdicts),
        tuning_test(test_run_that_skips_every_variant_says_so),
        tuning_test(test_read_past_the_end_is_not_blamed_on_alignment),
        tuning_test(test_approximate_tanh_is_pointed_to_fast_tanh),
        tuning_test(test_faults_of_the_reference_name_the_spec),
        tuning_test(test_every_function_of_the_reference_holds_its_budget),
        tuning_test(test_huge_space_needs_a_budget),
        tuning_test(test_only_those_who_finish_a_race_are_finalists),
        tuning_test(test_header_may_have_stars),
        tuning_test(test_winner_from_another_file_leaves_the_entry_current),
        tuning_test(test_each_failed_driver_call_is_a_clear_error),
        tuning_test(test_no_gpu_is_status_3_and_names_the_cure),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
