/* Prefill attention on the CPU device, and the memory that its reference takes. */
#include "tests/support/expect.h"

static void test_variants_pass(G_GNUC_UNUSED void **state)
{
    assert_holds(sandbox_run(0,
                             "ako check attention_prefill --device cpu --dtype fp16 --only plain "
                             "--shape tokens=9,sequences=3,q_heads=4,kv_heads=2,head_dim=40"),
                 "1 ok");
    assert_holds(sandbox_run(0, "ako check attention_prefill --device cpu --dtype bf16 --only "
                                "flash:WARPS=4,STRIPS=1,KEYS=64 "
                                "--shape tokens=70,sequences=2,q_heads=2,kv_heads=1,head_dim=16"),
                 "1 ok");
}

static size_t reference_scratch_bytes(ako_op *op, int64_t tokens)
{
    ako_error err;
    ako_choice choice;
    int64_t shape[] = {tokens, 1, 1};
    g_autofree short *memory = g_new(short, 2 * tokens);
    ako_tensor input = {memory, AKO_BF16, 3, shape, NULL}, output = input;
    output.data = memory + tokens;
    ako_tensor tensors[] = {
        input, input, input, {(int[]){0, (int)tokens}, AKO_INT32, 1, (int64_t[]){2}, NULL}, output};
    ako_call call = {
        .tensors = tensors, .tensor_count = 5, .scalars = (double[]){1}, .scalar_count = 1};
    expect_ok(ako_choose(op, &call, &choice, &err) == AKO_OK, &err);
    return choice.scratch_bytes;
}

static void test_the_reference_keeps_no_score_matrix(G_GNUC_UNUSED void **state)
{
    ako_error err;
    ako_cache *cache = ako_open(&(ako_options){.cpu = true, .on_miss = AKO_MISS_REFERENCE}, &err);
    ako_op *op = ako_get_op(cache, "attention_prefill", &err);
    expect_ok(op, &err);
    assert_in_range(reference_scratch_bytes(op, 1 << 16), 1,
                    16 * reference_scratch_bytes(op, 1 << 12));
    ako_close(cache);
}

int main(void)
{
    const struct CMUnitTest tests[] = {sandbox_test(test_variants_pass),
                                       sandbox_test(test_the_reference_keeps_no_score_matrix)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
