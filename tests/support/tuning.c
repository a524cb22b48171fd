#include "tests/support/tuning.h"
#include "cache/entry.h"

int tuning_setup(void **state)
{
    int status = sandbox_setup(state);
    sandbox_run(0, "cp \"$ROOT\"/tests/fixtures/tuning/* .");
    return status;
}

const json_t *tuning_results(int status, const char *command)
{
    g_autofree char *redirected = g_strconcat(command, " --json > results.json", NULL);
    sandbox_run(status, redirected);
    return json_object_get(sandbox_read_json("results.json"), "results");
}

const json_t *tuning_candidate(const json_t *result, const char *variant)
{
    const json_t *candidates = entry_get(result, "candidates");
    size_t i = 0;
    while (i < json_array_size(candidates) &&
           !g_str_equal(entry_text(json_array_get(candidates, i), "variant"), variant))
        i++;
    assert_in_range(i, 0, json_array_size(candidates) - 1);
    return json_array_get(candidates, i);
}

void test_second_tune_changes_nothing(G_GNUC_UNUSED void **state)
{
    const char *first = sandbox_run(0, TUNE "--cache c.json && cp c.json before.json");
    assert_holds(first, "rows=4,hidden=256");
    assert_holds(first, "2 tuned, 0 already");
    assert_holds(sandbox_read("c.md"), "norm");
    assert_holds(sandbox_run(0, TUNE "--cache c.json && cmp c.json before.json"),
                 "0 tuned, 2 already");
    assert_holds(sandbox_run(0, TUNE "--cache c.json --shape rows=3,hidden=256"),
                 "0 tuned, 1 already");
}

void test_cut_row_is_rejected_untimed_and_replays(G_GNUC_UNUSED void **state)
{
    const json_t *results =
        tuning_results(0, DERIVE("cut", "s/width = HIDDEN/width = HIDDEN < 8192 ? HIDDEN : 8192/")
                              TUNE "--variant cut.cu --variant right.cu --shape rows=2,hidden=8192 "
                                   "--shape rows=2,hidden=16384");
    assert_string_equal(entry_text(tuning_candidate(json_array_get(results, 0), "cut"), "verdict"),
                        "ok");
    const json_t *cut = tuning_candidate(json_array_get(results, 1), "cut");
    assert_string_equal(entry_text(cut, "verdict"), "wrong");
    assert_null(entry_get(cut, "time_us"));
    assert_holds(entry_text(cut, "reason"), "y[0, 8192] is never written, expected");
    const char *explained = sandbox_run(0, "ako explain norm.yaml --shape hidden=16384");
    assert_holds(explained, "budget");
    assert_holds(explained, entry_text(cut, "replay"));
    assert_holds(sandbox_run(1, entry_text(cut, "replay")), entry_text(cut, "reason"));
}

void test_crash_costs_only_itself_and_is_not_retried(G_GNUC_UNUSED void **state)
{
    const json_t *results =
        tuning_results(0, DERIVE("wild", "s|/\\* FIRST \\*/|y[-(1 << 24)] = x[0];|; s/32, 64/32/")
                              TUNE "--variant wild.cu --variant right.cu");
    const json_t *first = tuning_candidate(json_array_get(results, 0), "wild"),
                 *second = tuning_candidate(json_array_get(results, 1), "wild");
    assert_string_equal(entry_text(first, "verdict"), "crashed");
    assert_holds(entry_text(first, "reason"), "illegal");
    assert_string_equal(entry_text(second, "verdict"), "crashed");
    assert_holds(entry_text(second, "reason"), "not tried again");
    assert_holds(entry_text(second, "replay"), "rows=1,");
    for (size_t i = 0; i < 2; i++)
        assert_true(entry_time_us(tuning_candidate(json_array_get(results, i), "right")) > 0);
}

/* The kernel ends by itself after some seconds, so that no card is left spinning. */
void test_hang_costs_only_itself(G_GNUC_UNUSED void **state)
{
    const json_t *results = tuning_results(
        0,
        DERIVE("hang", "s|/\\* FIRST \\*/|for (long long t = clock64(); clock64() - t < "
                       "12000000000;) {}|; s/32, 64/32/") "AKO_RUN_TIMEOUT=1 " TUNE
                                                          "--variant hang.cu --variant right.cu");
    assert_string_equal(entry_text(tuning_candidate(json_array_get(results, 0), "hang"), "verdict"),
                        "timeout");
    assert_holds(entry_text(tuning_candidate(json_array_get(results, 1), "hang"), "reason"),
                 "not tried again");
    assert_true(entry_time_us(tuning_candidate(json_array_get(results, 1), "right")) > 0);
}

void test_shape_too_large_leaves_the_others(G_GNUC_UNUSED void **state)
{
    const json_t *results =
        tuning_results(3, TUNE "--shape rows=1000000000,hidden=256 --shape rows=2,hidden=256");
    assert_holds(entry_text(json_array_get(results, 0), "error"), "too large");
    assert_non_null(entry_get(json_array_get(results, 1), "winner"));
}

/* Each signal comes once a new decision is stored. Every process of a run has its AKO_HOME. */
void test_interrupted_tune_keeps_its_decisions_and_resumes(G_GNUC_UNUSED void **state)
{
    sandbox_run(0, "bash interrupt " TUNE
                   "--cache c.json --shape rows=1..64,hidden=256 --shape rows=1..64,hidden=96");
    size_t kept = json_array_size(json_object_get(sandbox_read_json("c.json"), "entries"));
    assert_in_range(kept, 2, 14);
    g_autofree char *counts = g_strdup_printf("%zu tuned, %zu already", 14 - kept, kept);
    assert_holds(
        sandbox_run(0, TUNE
                    "--cache c.json --shape rows=1..64,hidden=256 --shape rows=1..64,hidden=96"),
        counts);
}
