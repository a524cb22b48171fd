/* What surrounds the program: ako doctor, the man page, completion and the test runner. */
#include "tests/support/sandbox.h"

static void test_doctor_runs_a_kernel(G_GNUC_UNUSED void **state)
{
    assert_holds(sandbox_run(0, "ako doctor --device cpu"), "ran a test kernel");
    sandbox_run(0, "ako doctor --device cpu --json > doctor.json");
    assert_true(json_is_true(json_object_get(sandbox_read_json("doctor.json"), "ready")));
}

static void test_doctor_names_what_is_missing(G_GNUC_UNUSED void **state)
{
    assert_holds(sandbox_run(3, "ako doctor --device cuda:9999"), "--device cpu");
    assert_holds(sandbox_run(3, "ako=$(command -v ako); PATH=/none $ako doctor --device cpu"),
                 "g++");
    sandbox_write("broken/lib64/libnvrtc.so.13", "");
    assert_holds(sandbox_run(3, "CUDA_HOME=broken ako doctor --device cpu"), "cannot load NVRTC");
    sandbox_write("cache.json", "{");
    assert_holds(sandbox_run(3, "ako doctor --device cpu --cache cache.json"), "MISSING  cache");
    assert_holds(sandbox_run(2, "ako doctor --device gpu"), "unknown device");
}

static void test_manual_follows_the_commands(G_GNUC_UNUSED void **state)
{
    const char *manual = sandbox_run(0, "\"$ROOT/scripts/manual\" ako");
    assert_holds(manual, "ako " AKO_VERSION);
    assert_holds(manual, ".SS ako tune\n");
    assert_holds(manual, "\\-\\-dtype");
    assert_holds(manual, ".SS ako cache diff\n");
    assert_lacks(manual, "internal-compile");
    assert_true(g_str_is_ascii(manual));
}

static void test_every_variable_is_documented(G_GNUC_UNUSED void **state)
{
    const char *missing = sandbox_run(
        0,
        "cd \"$ROOT\"; for name in $(grep -rhoP '(getenv|read_setting)\\(\"\\KAKO_\\w+' core cli);"
        "do grep -qF $name docs/install.md || echo $name; done");
    assert_string_equal(missing, "");
}

/* What bash offers for the last word of `line`. */
static const char *complete(const char *line)
{
    g_autofree char *script =
        g_strdup_printf("source \"$ROOT/cli/completion.bash\"; COMP_WORDS=(%s)\n"
                        "COMP_CWORD=$((${#COMP_WORDS[@]} - 1))\n"
                        "_ako ako \"${COMP_WORDS[-1]}\" \"${COMP_WORDS[-2]}\"\n"
                        "echo -n \"${COMPREPLY[*]}\"",
                        line);
    sandbox_write("complete.bash", script);
    return sandbox_run(0, "bash complete.bash");
}

static void test_completion_follows_the_commands(G_GNUC_UNUSED void **state)
{
    assert_string_equal(complete("ako doc"), "doctor");
    assert_string_equal(complete("ako cache di"), "diff");
    assert_string_equal(complete("ako cache list --ca"), "--cache");
    assert_string_equal(complete("ako tune rms"), "rmsnorm");
    assert_string_equal(complete("ako tune rmsnorm --dt"), "--dtype");
    assert_string_equal(complete("ako tune rmsnorm --device = cp"), "cpu");
    assert_string_equal(complete("ako tune rmsnorm --cache ''"), "");
    assert_string_equal(complete("ako nonsense ''"), "");
}

static void test_runner_counts_every_kind_of_failure(G_GNUC_UNUSED void **state)
{
    sandbox_write("crashes", "#!/bin/sh\necho '[       OK ] one'; kill -KILL $$");
    sandbox_write("fails", "#!/bin/sh\necho '[  FAILED  ] 2 test(s), listed below:'; exit 2");
    sandbox_write("hangs", "#!/bin/sh\nexec sleep 600");
    sandbox_write("passes", "#!/bin/sh\necho '[       OK ] one'; echo '[       OK ] two'");
    const char *output = sandbox_run(1, "chmod +x *; TEST_TIMEOUT=2 \"$ROOT/scripts/run-tests\" "
                                        "./crashes ./fails ./hangs ./passes 2> /dev/null");
    assert_true(g_str_has_suffix(output, "\n3 passed, 4 failed\n"));
    sandbox_run(0, "\"$ROOT/scripts/run-tests\" ./passes");
    sandbox_run(1, "\"$ROOT/scripts/run-tests\" true");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        sandbox_test(test_doctor_runs_a_kernel),
        sandbox_test(test_doctor_names_what_is_missing),
        sandbox_test(test_manual_follows_the_commands),
        sandbox_test(test_every_variable_is_documented),
        sandbox_test(test_completion_follows_the_commands),
        sandbox_test(test_runner_counts_every_kind_of_failure),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
