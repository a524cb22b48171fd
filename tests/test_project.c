/* ako.yaml, `cache verify`, the CI script and several workers, with real tunes on the CPU device. */
#include "cache/entry.h"
#include "spec/spec.h"
#include "tests/support/entries.h"
#include "tests/support/sandbox.h"

#define TUNE "ako tune --device cpu "
#define project_test(test) cmocka_unit_test_setup(test, fresh_project)

/* All tests share one sandbox, and so its compiled kernels. */
static int fresh_project(G_GNUC_UNUSED void **state)
{
    sandbox_run(0, "find . -mindepth 1 -maxdepth 1 ! -name home -exec rm -rf {} + && "
                   "cp -r \"$ROOT\"/tests/fixtures/project/* .");
    return 0;
}

static void test_tune_redoes_only_what_changed(G_GNUC_UNUSED void **state)
{
    assert_holds(sandbox_run(2, "ako cache verify"), "no cache at kernel_cache.json");
    assert_holds(sandbox_run(0, TUNE), "2 tuned, 0 already");
    const char *first = sandbox_read("kernel_cache.json");
    assert_lacks(first, sandbox_path(""));
    assert_holds(
        sandbox_run(0, "mkdir 'a copy' && cp -r *.* kernels 'a copy' && cd 'a copy' && " TUNE),
        "0 tuned, 2 already");
    assert_string_equal(sandbox_read("a copy/kernel_cache.json"), first);

    sandbox_run(0, "sed -i 's/default/&, {rows: 3..8, hidden: 64}/' ako.yaml");
    assert_holds(sandbox_run(1, "ako cache verify"), "missing: copy fp32 on cpu, rows=8,hidden=64");
    assert_holds(sandbox_run(0, TUNE), "2 tuned, 2 already");
    assert_holds(sandbox_run(0, "ako cache verify --strict"), "Verified 4 decisions");

    sandbox_run(0, "cp kernels/fast.cu kernels/twin.cu");
    assert_holds(sandbox_run(0, "ako cache verify"), "outdated: ");
    sandbox_run(1, "ako cache verify --strict");
    sandbox_run(0, "rm kernels/twin.cu; sed -i 's/= x(r, c)/& * 1/' copy.yaml");
    assert_holds(sandbox_run(1, "ako cache verify"), "the op's meaning changed");
    assert_holds(sandbox_run(0, TUNE "&& ako cache verify --strict"), "Verified 4 decisions");
}

static void test_each_op_has_its_own_timing(G_GNUC_UNUSED void **state)
{
    sandbox_write("ako.yaml",
                  "\xEF\xBB\xBFops:\r\n- {op: copy.yaml, dtypes: FP32, timing: [chained, lone],"
                  " shapes: 'rows=1,hidden=64'}\r\ncache: ci/k.json\r\n");
    sandbox_run(0, TUNE "&& ako cache verify");
    assert_string_equal(sandbox_run(0, "grep -o '\"timing\": \"[a-z]*' ci/k.json | cut -c12-"),
                        "chained\nlone\n");
    assert_holds(sandbox_run(0, "ako explain copy --timing chained"), "copy fp32, chained,");
}

static void test_a_bad_project_names_the_line(G_GNUC_UNUSED void **state)
{
    static const char *const cases[][2] = {
        {"ops:\n- op: copy.yaml\n  dtype: fp32\n", "ako.yaml:3: "},
        {"ops:\n- copy.yaml\n- {op: copy.yaml, shapes: mor}\n", "ako.yaml:3: "},
        {"ops:\n- {op: copy.yaml, shapes: {rows: [], hidden: 8}}\n", "'rows' has no value"},
        {"ops: []\n", "lists no op"},
        {"cache: c.json\n", "ops"},
    };
    assert_holds(sandbox_run(2, TUNE "--dtype fp32"), "name an op to use those flags");
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        sandbox_write("ako.yaml", cases[i][0]);
        assert_holds(sandbox_run(2, TUNE), cases[i][1]);
    }
    assert_holds(sandbox_run(2, "rm ako.yaml; " TUNE), "list ops in ako.yaml");
}

static void test_a_rejection_replays_and_a_wrong_winner_is_found(G_GNUC_UNUSED void **state)
{
    sandbox_run(0, "sed 's/c < HIDDEN/& - 1/' kernels/fast.cu > kernels/cut.cu && " TUNE);
    assert_holds(sandbox_run(0, "ako cache verify --validate --device cpu"), "validated 2 winners");
    assert_holds(sandbox_run(1, "ako explain --shape rows=2 | sed -n 's/ *replay: //p' | sh"),
                 "y[0, 63]");

    struct spec *spec = spec_load(sandbox_path("copy.yaml"), NULL, NULL);
    json_t *entry = json_array_get(entry_get(sandbox_read_json("kernel_cache.json"), "entries"), 0);
    entries_set(entry, "winner.variant", json_string("cut"));
    entries_set(entry, "winner.params", json_object());
    entries_set(entry, "winner.source",
                json_string(((struct variant *)spec->variants->pdata[0])->hash));
    entries_store(sandbox_path("kernel_cache.json"), json_pack("[O]", entry));
    spec_free(spec);
    sandbox_run(0, "ako cache verify");
    assert_holds(sandbox_run(1, "ako cache verify --validate --device cpu"), "rejected: copy fp32");
}

static void test_the_workflow_proposes_a_change_once(G_GNUC_UNUSED void **state)
{
    sandbox_write("bin/gh", "#!/bin/sh\necho \"$*\" >> gh.log\n");
    sandbox_write(
        "steps",
        "set -e; export PATH=$PWD/bin:$PATH KERNEL_DEVICE=cpu GITHUB_STEP_SUMMARY=summary\n"
        "sed -n 's|.*run: .github/|\"$ROOT\"/examples/ci/|p' "
        "\"$ROOT/examples/ci/tune-kernels.yml\" |\n"
        "    sed '1a git checkout -q . && git clean -qf kernel_cache.*' | CARD=one sh -e\n");
    sandbox_run(0,
                "chmod +x bin/gh && git init -q . && git init -q --bare hub && git remote add "
                "origin hub && "
                "git add *.yaml kernels && git -c user.name=a -c user.email=a@b commit -qm start");
    assert_holds(sandbox_run(0, "sh steps"), "0 slower, 0 faster, 0 same, 2 added");
    assert_holds(sandbox_read("gh.log"), "pr create --head tune-kernels");
    assert_holds(sandbox_read("summary"), "### Added");
    assert_holds(sandbox_read("ako-out/report.html"), "<svg");
    sandbox_run(0, "git -C hub show tune-kernels:kernel_cache.json | cmp - kernel_cache.json");
    assert_holds(sandbox_run(0, "rm gh.log && sh steps && test ! -e gh.log"),
                 "The cache is up to date");
}

#define TUNE_FOUR "ako tune copy.yaml --dtype fp32 --shapes more --device cpu"

static void test_devices_share_the_cases(G_GNUC_UNUSED void **state)
{
    assert_holds(sandbox_run(0, TUNE_FOUR ",cpu"), "4 tuned, 0 already");
    const char *first = sandbox_read("kernel_cache.json");
    assert_holds(sandbox_run(0, TUNE_FOUR), "0 tuned, 4 already");
    assert_holds(sandbox_run(0, TUNE_FOUR " --launcher env --workers 2"), "0 tuned, 4 already");
    assert_string_equal(sandbox_read("kernel_cache.json"), first);
    assert_holds(
        sandbox_run(0, TUNE_FOUR ",cpu --retune --variant kernels/fast.cu --timing chained"),
        "chained, on cpu");
    sandbox_run(0, "ako cache verify copy --strict");
}

static void test_workers_rebuild_what_the_store_lacks(G_GNUC_UNUSED void **state)
{
    sandbox_run(0, TUNE "&& cp kernel_cache.json before");
    assert_holds(sandbox_run(0,
                             "for each in $(grep -o '\"binary\": \"[^\"]*' before | cut -c12-); do "
                             "echo damage > home/store/binaries/$each; done; "
                             "! ako export --bundle bundle"),
                 "is not in the store");
    assert_holds(sandbox_run(0, TUNE "--workers 2"), "0 tuned, 2 already");
    sandbox_run(0, "cmp before kernel_cache.json && ako export --bundle bundle");

    /* No compiler gives these bytes again. */
    sandbox_run(0, "sed -i '0,/\"binary\": \"./s//\"binary\": \"x/' kernel_cache.json");
    assert_holds(sandbox_run(0, TUNE "--workers 2"), "1 tuned, 1 already");
    sandbox_run(0, "ako export --bundle bundle");
}

static void test_a_dead_or_silent_worker_is_replaced(G_GNUC_UNUSED void **state)
{
    const char *text =
        sandbox_run(0, TUNE_FOUR " --launcher \"$ROOT/tests/fixtures/unlucky . KILL\"");
    assert_holds(text, "was lost");
    assert_holds(text, "4 tuned");
    text = sandbox_run(0, "rm -r unlucky; AKO_WORKER_TIMEOUT=3 " TUNE_FOUR
                          " --retune --launcher \"$ROOT/tests/fixtures/unlucky . STOP\"");
    assert_holds(text, "was lost: silent");
    assert_holds(text, "4 tuned");
}

static void test_a_case_that_kills_workers_costs_only_itself(G_GNUC_UNUSED void **state)
{
    sandbox_write("picky", "while read -r line; do\n"
                           "    case $line in *'\"rows\":8,'*) exit;; esac\n"
                           "    printf '%s\\n' \"$line\"; [ \"$line\" = {} ] && exit\n"
                           "done | \"$@\"\n");
    const char *text = sandbox_run(3, TUNE_FOUR " --launcher 'sh picky'");
    assert_holds(text, "given up");
    assert_holds(text, "3 tuned");
}

static void test_a_launcher_that_fails_is_named(G_GNUC_UNUSED void **state)
{
    const char *text = sandbox_run(3, TUNE_FOUR " --launcher env --launcher ./absent");
    assert_holds(text, "no worker started for cpu behind './absent'");
    assert_holds(text, "4 tuned");
    assert_holds(sandbox_run(2, TUNE_FOUR " --workers 0"), "--workers takes");
    assert_holds(sandbox_run(2, TUNE_FOUR " --launcher ''"), "--launcher takes");
    assert_holds(sandbox_run(2, TUNE_FOUR ",gpu"), "--device takes");
}

static void test_a_worker_with_other_sources_stores_nothing(G_GNUC_UNUSED void **state)
{
    sandbox_write("edit", "read -r opening; echo \"$opening\"; read -r request\n"
                          "echo 'enum { A };' >> kernels/fast.cu; echo \"$request\"\n");
    const char *text = sandbox_run(3, TUNE_FOUR " --launcher \"sh -c 'sh edit | \\$0 \\$1'\"");
    assert_holds(text, "the same files at the same paths");
    assert_holds(text, "no worker is left for 4");
    sandbox_run(1, "test -e kernel_cache.json");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        project_test(test_tune_redoes_only_what_changed),
        project_test(test_each_op_has_its_own_timing),
        project_test(test_a_bad_project_names_the_line),
        project_test(test_a_rejection_replays_and_a_wrong_winner_is_found),
        project_test(test_the_workflow_proposes_a_change_once),
        project_test(test_devices_share_the_cases),
        project_test(test_workers_rebuild_what_the_store_lacks),
        project_test(test_a_dead_or_silent_worker_is_replaced),
        project_test(test_a_case_that_kills_workers_costs_only_itself),
        project_test(test_a_launcher_that_fails_is_named),
        project_test(test_a_worker_with_other_sources_stores_nothing),
    };
    return cmocka_run_group_tests(tests, sandbox_setup, sandbox_teardown);
}
