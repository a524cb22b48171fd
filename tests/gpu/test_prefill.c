/* Every candidate of prefill attention passes the whole contract, at each kind of head size. */
#include "tests/support/sandbox.h"

#define CHECK "ako check attention_prefill --shape q_heads=6,kv_heads=2,"

static void test_all_candidates_pass(G_GNUC_UNUSED void **state)
{
    sandbox_run(0, CHECK "tokens=700,sequences=3,head_dim=64 --dtype fp16");
    sandbox_run(0, CHECK "tokens=300,sequences=40,head_dim=128 --dtype bf16");
    sandbox_run(0, CHECK "tokens=200,sequences=1,head_dim=256 --dtype bf16");
}

int main(void)
{
    const struct CMUnitTest tests[] = {sandbox_test(test_all_candidates_pass)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
