/* The shortest path through the toolkit, the driver and the card. */
#include "tests/support/sandbox.h"

static void test_doctor_runs_a_kernel_on_the_card(G_GNUC_UNUSED void **state)
{
    assert_holds(sandbox_run(0, "ako doctor --device cuda"), "ran a test kernel");
}

int main(void)
{
    const struct CMUnitTest tests[] = {sandbox_test(test_doctor_runs_a_kernel_on_the_card)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
