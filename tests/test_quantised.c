/* The products with quantised weights pass the whole contract on the CPU device. */
#include "tests/support/sandbox.h"

#define CHECK "ako check --device cpu "

/* Between them: a last block with too few tiles, a last round with too few units, a ring that wraps,
 * rotated columns, and several blocks of tokens. */
static void test_four_bits(G_GNUC_UNUSED void **state)
{
    assert_holds(sandbox_run(0,
                             CHECK "gemm_w4a16 --dtype fp16 --shape m=1,n=16,k=1152 --only plain "
                                   "--only stream:TILES=1,SPLIT=4,DEPTH=2,START=2"),
                 "2 ok");
    assert_holds(sandbox_run(0, CHECK "gemm_w4a16 --dtype bf16 --shape m=5,n=128,k=1024 "
                                      "--only stream:TILES=3,SPLIT=4,DEPTH=1,START=0"),
                 "1 ok");
}

static void test_eight_bits(G_GNUC_UNUSED void **state)
{
    assert_holds(sandbox_run(0, CHECK "gemm_w8a16 --dtype fp16 --shape m=2,n=32,k=320 --only plain "
                                      "--only stream:TILES=1,SPLIT=4,DEPTH=1,START=1"),
                 "2 ok");
    assert_holds(sandbox_run(0, CHECK "gemm_w8a16 --dtype bf16 --shape m=40,n=48,k=64 "
                                      "--only stream:TILES=2,SPLIT=4,DEPTH=1,START=0"),
                 "1 ok");
}

int main(void)
{
    const struct CMUnitTest tests[] = {sandbox_test(test_four_bits), sandbox_test(test_eight_bits)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
