/* The products that choose their tiles at run time pass the whole contract. */
#include "tests/support/sandbox.h"

#define CHECK "ako check --only tiles "

/* Between them: several rounds and a narrow last one, each height, an odd count of steps and a
 * single step, and a last band that is cut short. The seed puts a sum of subnormals next to a tie. */
static void test_dense_weights(G_GNUC_UNUSED void **state)
{
    sandbox_run(0, CHECK "gemm --dtype fp16 --shape m=4096,n=2216,k=136 --seed 2728002073");
    sandbox_run(0, CHECK "gemm --dtype bf16 --shape m=200,n=72,k=40");
    sandbox_run(0, CHECK "gemm_add --dtype fp16 --shape m=1500,n=4136,k=200");
}

static void test_norms_and_paired_columns(G_GNUC_UNUSED void **state)
{
    sandbox_run(0, CHECK "norm_gemm_silu_mul --shape m=700,n=4136,k=136");
    sandbox_run(0, CHECK "norm_gemm_rope --shape m=1100,k=136,q_heads=48,kv_heads=4,head_dim=96,"
                         "max_positions=2048,num_slots=4096");
}

static void test_packed_weights(G_GNUC_UNUSED void **state)
{
    sandbox_run(0, CHECK "gemm_w4a16 --dtype fp16 --shape m=1500,n=4144,k=384");
    sandbox_run(0, CHECK "gemm_w4a16 --dtype bf16 --shape m=200,n=208,k=128");
    sandbox_run(0, CHECK "gemm_w8a16 --dtype bf16 --shape m=1500,n=4144,k=320");
    sandbox_run(0, CHECK "gemm_w8a16 --dtype fp16 --shape m=200,n=208,k=64");
}

int main(void)
{
    const struct CMUnitTest tests[] = {sandbox_test(test_dense_weights),
                                       sandbox_test(test_norms_and_paired_columns),
                                       sandbox_test(test_packed_weights)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
