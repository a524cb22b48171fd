/* The products for few rows pass the whole contract in the forms that the CPU device cannot run. */
#include "tests/support/sandbox.h"

/* Between them: a last step and a last block that reach past the weight, spare blocks, a second
 * wave, slots that are filled twice, and more steps of A than there is room for. */
static void test_resident_candidates_pass(G_GNUC_UNUSED void **state)
{
    sandbox_run(0, "ako check gemm --dtype fp16 --only resident --shape m=3,n=1001,k=3904");
    sandbox_run(0, "ako check gemm_add --dtype fp16 --only resident --shape m=30,n=1100,k=3904");
    sandbox_run(0, "ako check norm_gemm_silu_mul --only resident --shape m=13,n=2120,k=1984");
    sandbox_run(0, "ako check norm_gemm_rope --only resident --shape m=1,k=1088,q_heads=30,"
                   "kv_heads=3,head_dim=48,max_positions=99,num_slots=9");
}

static void test_split_rings_pass(G_GNUC_UNUSED void **state)
{
    sandbox_run(0,
                "ako check gemm_add --dtype fp16 --only ring:SPLIT=2 --shape m=50,n=1601,k=2600");
    sandbox_run(0, "ako check norm_gemm_silu_mul --only ring:SPLIT=4 --shape m=4,n=72,k=2600");
}

int main(void)
{
    const struct CMUnitTest tests[] = {sandbox_test(test_resident_candidates_pass),
                                       sandbox_test(test_split_rings_pass)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
