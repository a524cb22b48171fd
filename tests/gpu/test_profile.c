#include "tests/support/campaigns.h"

#define FAULTY "ako profile " TWICE " --variant \"$ROOT/tests/fixtures/campaign/faulty.cu\" "

static void need(const char *program)
{
    g_autofree char *path = g_find_program_in_path(program);
    if (path)
        return;
    skip();
}

static void test_ncu_summarises_a_workspaces_variant(G_GNUC_UNUSED void **state)
{
    need("ncu");
    assert_holds(sandbox_run(0, "ako spawn " TWICE " work && cd work && ako profile"),
                 "registers a thread");
}

static void test_sanitizers_name_the_line_of_a_fault(G_GNUC_UNUSED void **state)
{
    need("compute-sanitizer");
    assert_holds(sandbox_run(1, FAULTY "--tool memcheck"), "faulty.cu:17");
    assert_holds(sandbox_run(1, FAULTY "--tool racecheck --only faulty:FAULT=race"),
                 "faulty.cu:14");
    assert_holds(sandbox_run(0, "ako profile " TWICE " --tool synccheck"), "0 errors");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        sandbox_test(test_ncu_summarises_a_workspaces_variant),
        sandbox_test(test_sanitizers_name_the_line_of_a_fault),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
