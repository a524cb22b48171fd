/* The oracle's bounds hold for right arithmetic, and are not loose. */
#include "tests/support/host_kernels.h"

static const char *const PROPERTIES[] = {"formulas_stay_within_bounds", "one_operation_is_tight",
                                         "sums_agree_in_any_order", NULL};

static void test_properties_hold_for_each_seed(G_GNUC_UNUSED void **state)
{
    host_kernels_compile("tests/budgets/properties.cu", PROPERTIES);
    for (const char *const *property = PROPERTIES; *property; property++) {
        for (int seed = 1; seed <= 50; seed++) {
            struct host_run run = {*property, .blocks = 1, .threads = 1, .start = seed};
            if (host_kernels_run(&run) != seed)
                print_error("%s, seed %d\n", *property, seed);
            assert_string_equal(run.err.message, "");
        }
    }
}

static void test_contractions_get_the_same_budgets_in_tiles(G_GNUC_UNUSED void **state)
{
    static const char *const kernels[] = {"tiles_agree_with_the_general_sum", NULL};
    host_kernels_compile("tests/budgets/contraction.cu", kernels);
    for (int seed = 1; seed <= 4; seed++) {
        struct host_run run = {kernels[0], .blocks = 1, .threads = 32, .rows = 8, .start = seed};
        host_kernels_run(&run);
        assert_string_equal(run.err.message, "");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        sandbox_test(test_properties_hold_for_each_seed),
        sandbox_test(test_contractions_get_the_same_budgets_in_tiles),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
