#include "cache/entry.h"
#include "campaign/profile.h"
#include "campaign/score.h"
#include "campaign/unseen.h"
#include "campaign/workspace.h"
#include "tests/support/campaigns.h"
#include "tests/support/expect.h"

#define SPAWN "ako spawn " TWICE " work --device cpu"
#define EDIT(script) "cd work && sed -i '" script "' variant/main.cu && "

static void test_bench_scores_records_and_compares(G_GNUC_UNUSED void **state)
{
    sandbox_run(0, SPAWN " && test -z \"$(git -C work status --porcelain)\"");
    assert_holds(sandbox_run(0, "git -C work ls-files"), "baseline/waste.cuh");
    assert_holds(sandbox_read("work/AGENTS.md"), "`fp32 rows=6,columns=64`");
    assert_holds(
        sandbox_run(0,
                    EDIT("s/, 1000)/, 0)/") "cd variant && ako bench --label lean --note 'a | b'"),
        "over baseline, a gain beyond noise");
    assert_true(entry_number(sandbox_read_json("work/trajectory/lean/result.json"), "score") > 2);
    assert_holds(sandbox_read("work/ITERATIONS.md"), "| passed | a \\| b |");
    assert_holds(sandbox_run(2, "cd work && ako bench --label lean"), "is taken");

    /* One bad candidate beside a good one voids the score. */
    assert_holds(sandbox_run(1, "cd work && sed 's/2 \\*/2 * oops/' variant/main.cu > variant/b.cu "
                                "&& ako bench --label two"),
                 "variant/b.cu(");
    assert_holds(sandbox_read("work/ITERATIONS.md"), "| two | void | compile_error");
    assert_holds(sandbox_read("work/trajectory/two/variant/b.cu"), "oops");
    assert_holds(sandbox_run(1, "cd work && ako bench --compare two,lean"), "two did not pass");

    sandbox_write("launcher", "touch launched; exec \"$@\"");
    assert_holds(sandbox_run(0, "cd work && ako bench --compare lean,baseline --launcher 'sh "
                                "../launcher' && test -e launched"),
                 "over lean, no gain");
    assert_holds(sandbox_run(2, "cd work && echo >> baseline/main.cu && ako bench --label x"),
                 "frozen");
}

static void test_first_variant_is_scored_over_the_reference(G_GNUC_UNUSED void **state)
{
    sandbox_run(0,
                "grep -v ^variants " TWICE " > bare.yaml && ako spawn bare.yaml work --device cpu");
    assert_holds(sandbox_run(1, "cd work && ako bench --label none"), "holds no .cu file");
    assert_holds(sandbox_run(0,
                             "cd work && cp \"$ROOT\"/tests/fixtures/campaign/[mw]*.cu* variant && "
                             "ako bench --label slow"),
                 "score: 0.");
}

static void test_bad_usage_is_named_and_loses_nothing(G_GNUC_UNUSED void **state)
{
    sandbox_write("work/mine", "kept");
    assert_holds(sandbox_run(2, SPAWN), "not an empty folder");
    assert_holds(sandbox_run(2, "ako spawn rmsnorm"), "a new folder");
    assert_holds(sandbox_run(2, "ako bench --label a"), "no workspace");
    assert_holds(sandbox_run(2, "rm work/mine && " SPAWN " && cd work && ako bench --label ../a"),
                 "is no label");
    assert_holds(sandbox_run(2, "cd work && ako bench --compare a,b"), "no snapshot named 'a'");
    assert_holds(sandbox_run(2, "cd work && ako profile --tool memchek"),
                 "did you mean 'memcheck'");
    assert_holds(sandbox_run(3, "cd work && ako profile"), "need a GPU");
    assert_holds(sandbox_run(1, EDIT("s|^block.*|&\\ninclude: [..]|") "ako bench --label a"),
                 "could reach outside");
    assert_holds(sandbox_run(1, EDIT("s|^include.*|flags: [-DAKO_TRUSTED]|") "ako bench --label b"),
                 "is not allowed");
    assert_holds(
        sandbox_run(1, EDIT("s|^flags.*|params: {A: [1,2,3,4,5,6,7,8,9], B: [1,2,3,4,5,6,7,8], C: "
                            "[1,2,3,4,5,6,7,8]}|") "ako bench --label c"),
        "more than 512 candidates");
}

static void test_users_skill_is_dropped_in(G_GNUC_UNUSED void **state)
{
    sandbox_write("home/skills/ours/SKILL.md", "No front matter.\n");
    assert_holds(sandbox_run(2, SPAWN), "ours/SKILL.md must open with");
    sandbox_write("home/skills/ours/SKILL.md",
                  "\xEF\xBB\xBF---\r\nname: ours\r\ndescription: House rules.\r\n---\r\n");
    sandbox_run(0, SPAWN);
    assert_holds(sandbox_read("work/AGENTS.md"), "`skills/ours/SKILL.md`: House rules.");
    assert_holds(sandbox_read("work/AGENTS.md"), "`skills/contract/SKILL.md`");
}

static void test_nothing_outside_a_bundle_can_be_included(G_GNUC_UNUSED void **state)
{
    static const char *const sources[] = {
        "#include \"../out.h\"",       "#include </tmp/out.h>",       "#include <a/../../out.h>",
        "#define F \"x\"\n#include F", "#inc\\\nlude \"../out.h\"",   "#inc\\\r\nlude \"../out.h\"",
        "#/**/include \"../out.h\"",   "#include/**/\"../out.h\"",    "%:include \"../out.h\"",
        "?\?=include \"../out.h\"",    "#include_next <out.h>",       "#import \"../out.h\"",
        "#include \"missing.h\"",      "#if __has_include(\"/out\")", "#include \"a.cu\""};
    ako_error err = {0};
    sandbox_write("out.h", "");
    for (size_t i = 0; i < G_N_ELEMENTS(sources); i++) {
        sandbox_write("variant/a.cu", sources[i]);
        expect_error(bundle_read(sandbox_path("."), "variant", &err), &err, AKO_BAD_INPUT, "a.cu");
    }
    sandbox_write("variant/a.cu", "#include <math.h>\n#  include \"common/reduce.cuh\"\n");
    json_auto_t *bundle = bundle_read(sandbox_path("."), "variant", &err);
    assert_non_null(json_object_get(bundle, "common/pack.cuh"));
    sandbox_run(0, "mkfifo variant/pipe.h && ln -s variant other");
    expect_error(bundle_read(sandbox_path("."), "variant", &err), &err, AKO_BAD_INPUT,
                 "not a regular file");
    expect_error(bundle_read(sandbox_path("."), "other", &err), &err, AKO_BAD_INPUT,
                 "through a link");
}

static void test_every_shipped_op_can_be_a_baseline(G_GNUC_UNUSED void **state)
{
    g_autoptr(GPtrArray) ops = spec_list_shipped();
    ako_error err = {0};
    for (guint i = 0; i < ops->len; i++) {
        g_autoptr(spec_t) spec = spec_load(ops->pdata[i], NULL, &err);
        json_auto_t *bundle = spec ? bundle_of_spec(spec, &err) : NULL;
        expect_ok(bundle, &err);
        for (guint j = 0; spec && j < spec->variants->len; j++)
            expect_ok(bundle_check_flags(spec->variants->pdata[j], &err), &err);
    }
}

static void test_unseen_shapes_are_new_and_legal(G_GNUC_UNUSED void **state)
{
    sandbox_run(0, "(cat " TWICE
                   "; echo 'requires: rows % 64 == 0') | sed 's/rows: 6,/rows: 64,/' > op.yaml");
    g_autoptr(spec_t) spec = spec_load(
        sandbox_path("op.yaml"), (const char *[]){"tests/fixtures/campaign/main.cu", NULL}, NULL);
    json_auto_t *cases = json_from("[{'dtype': 'fp32', 'shape': {'rows': 64, 'columns': 64}}]");
    for (uint64_t seed = 0; seed < 50; seed++) {
        json_auto_t *drawn = unseen_cases(spec, cases, seed);
        assert_int_equal(json_array_size(drawn), 2);
        int rows = (int)entry_number(json_array_get(drawn, 0), "shape.rows");
        assert_true(rows > 64 && rows % 64 == 0);
        assert_int_not_equal(entry_number(json_array_get(drawn, 1), "shape.columns"), 64);
    }
}

/* A case of 4 MB on a card that copies 4,000 GB/s, which takes it 1 us. */
static void add_case(json_t *judgement, const char *role, double baseline_us, double time_us,
                     double noise)
{
    json_auto_t *one = json_pack("{ss s{} ss}", "dtype", "fp32", "shape", "role", role),
                *result = json_from("{'bytes': 4e6, 'copy_gbps': 4000, 'candidates': []}");
    for (int own = 0; own < 2; own++)
        json_array_append_new(entry_get(result, "candidates"),
                              json_pack("{ss ss sb sf sf}", "variant",
                                        own ? "variant.a" : "baseline.a", "verdict", "ok",
                                        "finalist", true, "time_us", own ? time_us : baseline_us,
                                        "noise", noise));
    score_add(judgement, one, result, 4000000);
    score_finish(judgement);
}

static void test_time_below_the_floor_is_refused(G_GNUC_UNUSED void **state)
{
    json_auto_t *judgement = score_start();
    add_case(judgement, "listed", 2, 0.9, 0);
    add_case(judgement, "listed", 0.6, 0.5, 0);
    assert_true(score_passed(judgement));
    add_case(judgement, "listed", 2, 0.5, 0);
    assert_string_equal(entry_text(judgement, "trap"), "below_floor");
}

static void test_gain_must_beat_noise_at_unseen_shapes_too(G_GNUC_UNUSED void **state)
{
    json_auto_t *noisy = score_start(), *steady = score_start();
    add_case(noisy, "listed", 11, 10, 0.05);
    add_case(steady, "listed", 40, 10, 0.001);
    assert_false(score_is_gain(noisy));
    assert_true(score_is_gain(steady));
    add_case(steady, "unseen", 10, 10, 0.001);
    assert_float_equal(entry_number(steady, "score"), 2, 1e-6);
    assert_false(score_is_gain(steady));
}

/* The tool is a script that starts the worker, as the real ones do, and reports nothing wrong. */
static void test_profile_runs_the_candidate_under_the_tool(G_GNUC_UNUSED void **state)
{
    sandbox_write("bin/compute-sanitizer", "#!/bin/sh\necho \"$*\"; shift $(($# - 3))\n\"$@\" && "
                                           "echo '========= ERROR SUMMARY: 0 errors'\n");
    sandbox_run(0, "chmod +x bin/*");
    g_autofree char *old = g_strdup(g_getenv("PATH")),
                    *path = g_strjoin(":", sandbox_path("bin"), old, NULL);
    ako_error err = {0};
    g_autoptr(spec_t) spec = spec_load("tests/fixtures/campaign/twice.yaml", NULL, &err);
    json_auto_t *shape = json_from("{'rows': 2, 'columns': 8}");
    struct tune_options options = {.device = "cpu"};
    g_autoptr(tuner_t) tuner = tuner_open(&options, &err);
    struct profile profile = {"memcheck", .limit_s = 300};
    g_setenv("PATH", path, true);
    expect_ok(profile_run(tuner, &(struct tune_case){spec, DTYPE_FP32, .shape = shape}, "cpu",
                          &profile, &err),
              &err);
    g_setenv("PATH", old, true);
    g_autofree char *log = profile.log;
    g_autoptr(GString) summary = g_string_new(NULL);
    assert_holds(log, "--tool memcheck");
    expect_ok(profile_summarise("memcheck", log, summary, &err), &err);
    assert_string_equal(summary->str, "ERROR SUMMARY: 0 errors\n");
    expect_error(
        profile_summarise("memcheck", "========= ERROR SUMMARY: 0 errors\n", summary, &err), &err,
        AKO_UNAVAILABLE, "gave no result");
}

static const char *summary_of(const char *tool, ako_status status)
{
    g_autofree char *command = g_strdup_printf("cat \"$ROOT/tests/fixtures/profile/%s.txt\"", tool);
    g_autoptr(GString) summary = g_string_new(NULL);
    ako_error err = {0};
    profile_summarise(tool, sandbox_run(0, command), summary, &err);
    assert_int_equal(err.status, status);
    sandbox_write("summary", summary->str);
    return sandbox_read("summary");
}

/* The logs are the tools' own, from an H200. */
static void test_logs_of_the_tools_are_summarised(G_GNUC_UNUSED void **state)
{
    const char *counters = summary_of("ncu", AKO_OK);
    assert_holds(counters, " 16.51 us\n");
    assert_holds(counters, " 33.57 MB\n");
    assert_holds(counters, "long_scoreboard         22.6 cycles");
    assert_lacks(counters, "drain");
    assert_holds(summary_of("memcheck", AKO_CHECK_FAILED),
                 "read of size 4 bytes\n    at kernel+0x140 in faulty.cu:17");
    assert_holds(summary_of("racecheck", AKO_CHECK_FAILED), "RACECHECK SUMMARY: 2 hazards");
    assert_lacks(summary_of("racecheck", AKO_CHECK_FAILED), "records");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        sandbox_test(test_bench_scores_records_and_compares),
        sandbox_test(test_first_variant_is_scored_over_the_reference),
        sandbox_test(test_bad_usage_is_named_and_loses_nothing),
        sandbox_test(test_users_skill_is_dropped_in),
        sandbox_test(test_nothing_outside_a_bundle_can_be_included),
        sandbox_test(test_every_shipped_op_can_be_a_baseline),
        sandbox_test(test_unseen_shapes_are_new_and_legal),
        sandbox_test(test_time_below_the_floor_is_refused),
        sandbox_test(test_gain_must_beat_noise_at_unseen_shapes_too),
        sandbox_test(test_profile_runs_the_candidate_under_the_tool),
        sandbox_test(test_logs_of_the_tools_are_summarised),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
