#include "tests/support/campaigns.h"

static void test_five_stand_ins_get_their_verdicts(G_GNUC_UNUSED void **state)
{
    campaigns_run_five("cuda");
    print_message("%s", sandbox_run(0, "grep '^|' archive/ARCHIVE.md"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {sandbox_test(test_five_stand_ins_get_their_verdicts)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
