/* A few candidates of each shipped variant that the CPU device can run pass the whole contract. */
#include "tests/support/tuning.h"

#define ROPE "rope --shape q_heads=6,k_heads=2,head_dim=64,max_positions=99,"

static const char *const CHECKS[] = {
    "rmsnorm --dtype bf16 --shape rows=3,hidden=1096 --only registers:STEPS=2,EARLY=1,HINTS=36 "
    "--only spread:STEPS=2,HINTS=4 --only unaligned:THREADS=128",
    "rmsnorm --dtype fp32 --shape rows=3,hidden=1100,x.stride0=1200 --only "
    "registers:STEPS=2,EARLY=1,HINTS=4 --only looped:THREADS=256,HINTS=8",
    "add_rmsnorm --dtype fp16 --shape rows=19,hidden=200 --only "
    "narrow:LANES=8,THREADS=128,HINTS=32",
    "add_rmsnorm --dtype bf16 --shape rows=3,hidden=1096,total.stride0=2048 --only "
    "registers:STEPS=1,EARLY=1,HINTS=48",
    "layernorm --dtype bf16 --shape rows=3,hidden=1096,y.stride0=2048 --only "
    "spread:STEPS=2,HINTS=48 --only unaligned:THREADS=128",
    "softmax --dtype fp16 --shape rows=3,columns=1096 --only registers:STEPS=2,REUSE=1,HINTS=4 "
    "--only unaligned:THREADS=128",
    "silu_mul --dtype bf16 --shape rows=3,hidden=1096 --only "
    "packed:BYTES=16,THREADS=64,STEPS=1,HINTS=32",
    "silu_mul --dtype fp16 --shape rows=3,hidden=1096,gate.stride0=2192,up.stride0=2192 --only "
    "packed:BYTES=8,THREADS=128,STEPS=1,HINTS=4",
    "gemm --dtype fp16 --shape m=3,n=21,k=520 --only ring:TILES=1,WARPS=8,DEPTH=3,SPREAD=1",
    "gemm --dtype bf16 --shape m=66,n=21,k=37 --only plain",
    "gemm_add --dtype bf16 --shape m=9,n=24,k=1160 --only ring:WARPS=4,DEPTH=4,EARLY=1,SPREAD=0",
    "norm_gemm_silu_mul --shape m=1,n=56,k=136 --only ring:TILES=2,WARPS=4,DEPTH=4,EARLY=0 --only "
    "plain",
    "norm_gemm_rope --shape m=2,k=72,q_heads=2,kv_heads=1,head_dim=16,max_positions=9,num_slots=9 "
    "--only ring:TILES=1,WARPS=8,DEPTH=4,EARLY=1,SPREAD=1",
    ROPE "tokens=3,rotary_dim=64,style=neox --dtype bf16 --only "
         "packed:BYTES=8,HEADS=1,BLOCKS=2,HINTS=32 --only unaligned:HEADS=4",
    ROPE "tokens=130,rotary_dim=32,style=interleaved,q.stride0=640,k.stride0=640 --dtype fp16 "
         "--only packed:BYTES=8,HEADS=4,BLOCKS=1,HINTS=0",
    "gqa_paged_decode --dtype bf16 --only balanced:WARPS=4,DEPTH=2,WARM=2 --shape "
    "batch=3,num_kv_indices=20,q_heads=3,kv_heads=1,head_dim=16,page_size=16,num_pages=8",
    "gqa_paged_decode --dtype fp16 --only whole:WARPS=4,DEPTH=1,WARM=0 --only plain --shape "
    "batch=2,num_kv_indices=40,q_heads=4,kv_heads=2,head_dim=16,page_size=1,num_pages=50",
    "mla_paged_decode --dtype bf16 --only balanced:ROWS=16,LANES=4 --only plain --shape "
    "batch=2,num_kv_indices=40,heads=2,ckv_dim=64,kpe_dim=64,page_size=1,num_pages=50",
};

/* `check` fails if a named variant is rejected, or has no candidate that could run. */
static void test_shipped_variants_pass(G_GNUC_UNUSED void **state)
{
    for (size_t i = 0; i < G_N_ELEMENTS(CHECKS); i++) {
        g_autofree char *command = g_strconcat("ako check --device cpu ", CHECKS[i], NULL);
        assert_holds(sandbox_run(0, command), " ok");
    }
}

static void test_chains_cannot_depend_on_the_call(G_GNUC_UNUSED void **state)
{
    assert_holds(
        sandbox_run(
            1,
            DERIVE("moody", "s/^grid/chains: rows > 1\\ngrid/") "ako check norm.yaml --device cpu "
                                                                "--dtype bf16 --variant moody.cu"),
        "'chains' can depend on params alone");
}

int main(void)
{
    const struct CMUnitTest tests[] = {sandbox_test(test_shipped_variants_pass),
                                       tuning_test(test_chains_cannot_depend_on_the_call)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
