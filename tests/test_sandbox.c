#include "tests/support/sandbox.h"
#include <glib/gstdio.h>

static void test_teardown_without_a_sandbox_removes_nothing(G_GNUC_UNUSED void **state)
{
    g_autofree char *start = g_get_current_dir(), *elsewhere = g_dir_make_tmp(NULL, NULL);
    assert_int_equal(g_chdir(elsewhere), 0);
    assert_int_equal(sandbox_teardown(NULL), 0);
    assert_int_equal(g_chdir(start), 0);
    assert_int_equal(g_rmdir(elsewhere), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_teardown_without_a_sandbox_removes_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
