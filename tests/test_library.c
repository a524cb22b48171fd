/* libako, on a stand-in for the driver and a made-up bundle. */
#include "tests/support/toy_bundle.h"

#include "base/paths.h"
#include <dlfcn.h>
#include <math.h>

#define WITH_MAP                                                                                   \
    "{'maps': [{'name': 'm', 'of': 'y', 'sizes': ['rows', 'hidden'], 'strides': ['y.stride0'],"    \
    "           'box': [1, 8], 'swizzle': [0]}],"                                                  \
    " 'steps': [{'symbol': 'fake2_map', 'kinds': 'fm', 'args': ['eps', 'm']}]}"
#define LIBRARY                                                                                    \
    "{'steps': [{'library': 'cublaslt_matmul', 'args': ['x', 'w', 'y', 'rows', 'hidden', '32',"    \
    "            'x.stride0', '40', 'y.stride0', '2', 'nullptr', '0']}]}"

static const char *chosen(const ako_call *call)
{
    ako_choice choice;
    expect_ok(ako_choose(op, call, &choice, &err) == AKO_OK, &err);
    return choice.id;
}

static void test_a_hit_launches_the_plan_with_this_calls_values(G_GNUC_UNUSED void **state)
{
    for (int64_t x = 4096; x <= 8192; x += 4096) {
        ako_call *call = CALL(toy.x = x);
        call->stream = &err;
        expect_ok(toy_launch(call), &err);
        const struct fake_launch *seen = &fake->launches[0];
        assert_true(seen->grid[0] == 4 && seen->grid[1] == 3 && seen->block[0] == 128);
        assert_true(seen->shared_bytes == 264 && seen->stream == &err && !seen->chained);
        assert_true(seen->args[0] == x && seen->args[2] == usual.y && seen->args[4] == 7);
        assert_memory_equal(&seen->args[3], &usual.eps, sizeof usual.eps);
    }
    assert_int_equal(fake->loads, 1);
}

static void test_each_layout_gets_its_own_decision(G_GNUC_UNUSED void **state)
{
    for (int round = 0; round < 2; round++) {
        assert_string_equal(chosen(CALL()), "dense");
        assert_string_equal(chosen(CALL(toy.is_fancy = false)), "plain");
        assert_string_equal(chosen(CALL(toy.x_stride = 72)), "strided");
        assert_string_equal(chosen(CALL(toy.x += 2)), "unaligned");
        assert_string_equal(chosen(CALL(toy.y = toy.x)), "in_place");
        assert_string_equal(chosen(CALL(toy.rows = 1, toy.x_stride = 77)), "one");
        assert_string_equal(chosen(CALL(toy.x_stride = toy.y_stride = 128, toy.y = toy.x + 128)),
                            "fused");
    }
}

static void test_nothing_outside_what_was_validated_is_launched(G_GNUC_UNUSED void **state)
{
    expect_ok(toy_launch(CALL()) &&
                  toy_launch(CALL(toy.x_stride = toy.y_stride = 128, toy.y = toy.x + 128)),
              &err);
    const struct {
        const ako_call *call;
        ako_status status;
        const char *words;
    } cases[] = {
        {CALL(toy.rows = 16), AKO_NOT_TUNED,
         "--dtype bf16 --shape rows=16,hidden=64,pages=3,style=fancy"},
        {CALL(toy.rows = 13), AKO_NOT_TUNED, "export the bundle again"},
        {CALL(toy.pages = 51), AKO_NOT_TUNED, "pages=51"},
        {CALL(toy.x_stride = 200), AKO_NOT_TUNED, "x.stride0=200"},
        {CALL(toy.top = 256), AKO_NOT_TUNED, "no decision"},
        {CALL(toy.rows = 1, toy.x += 16), AKO_NOT_TUNED, "x.align=16"},
        {CALL(toy.eps = 0), AKO_RULED_OUT, "eps is 0"},
        {CALL(toy.eps = NAN), AKO_RULED_OUT, "eps is nan"},
        {CALL(toy.y = toy.x + 256), AKO_RULED_OUT, "y overlaps x"},
        {CALL(toy.y = toy.w - 256), AKO_RULED_OUT, "y overlaps w"},
        {CALL(toy.x_stride = toy.y_stride = 128, toy.y = toy.x + 384 + 16), AKO_RULED_OUT,
         "overlaps"},
        {CALL(toy.x += 1), AKO_RULED_OUT, "not aligned"},
        {CALL(toy.x_stride = 63), AKO_RULED_OUT, "dense copy"},
        {CALL(toy.x_stride = -64), AKO_RULED_OUT, "dense copy"},
        {CALL(toy.x = 0), AKO_BAD_INPUT, "x has no memory"},
        {CALL(toy.hidden = 63), AKO_BAD_INPUT, "requires hidden % 2 == 0"},
        {CALL(toy.pages = 101), AKO_BAD_INPUT, "from 1 to 100"},
        {CALL(toy.rows = -1), AKO_BAD_INPUT, "negative size"},
        {CALL(toy.rows = INT64_MAX), AKO_BAD_INPUT, "2^52"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        expect_error(toy_launch(cases[i].call), &err, cases[i].status, cases[i].words);
        assert_int_equal(fake->launch_count, 0);
    }
}

static void
test_a_library_serves_where_it_starts_and_else_the_own_kernel(G_GNUC_UNUSED void **state)
{
    g_autofree char *program = paths_program();
    g_autofree char *path =
        g_canonicalize_filename("../../tests/fake_cuda/libcublasLt.so.13", program);
    struct fake_cublaslt *lt = dlsym(dlopen(path, RTLD_NOW), "fake_cublaslt");
    toy_add_entry("library", "{}", 5, 8, LIBRARY);
    toy_add_entry("own", "{}", 5, 8, ONE_STEP("1"));
    toy_save_and_open((ako_options){0});
    assert_string_equal(chosen(CALL(toy.rows = 6)), "own");

    *lt = (struct fake_cublaslt){.starts = true, .proposals = 2};
    toy_open((ako_options){0});
    expect_ok(toy_launch(CALL(toy.rows = 6, toy.x += 32)), &err);
    const int64_t bf16 = 14, by_columns[3][5] = {{usual.w, bf16, 32, 64, 40},
                                                 {usual.x + 32, bf16, 32, 6, 64},
                                                 {usual.y, bf16, 64, 6, 64}};
    const int64_t fp32_reductions_and_alignments[9] = {[3] = 2, [5] = 16, 32, 128, 128};
    assert_memory_equal(lt->matrices, by_columns, sizeof by_columns);
    assert_memory_equal(lt->preference, fp32_reductions_and_alignments, sizeof lt->preference);
    assert_true(lt->algorithm == 1 && fake->launch_count == 0);
    lt->proposals = 0;
    expect_error(toy_launch(CALL(toy.rows = 6)), &err, AKO_RULED_OUT, "no algorithm");
    assert_int_equal(lt->live, 0);
}

static void test_a_malformed_call_is_named(G_GNUC_UNUSED void **state)
{
    struct described self;
    toy_describe(&self, usual)->settings = NULL;
    expect_error(toy_launch(&self.call), &err, AKO_BAD_INPUT, "set style= to one of");
    toy_describe(&self, usual)->settings = "style=odd";
    expect_error(toy_launch(&self.call), &err, AKO_BAD_INPUT, "style is 'odd'");
    toy_describe(&self, usual)->tensor_count = 2;
    expect_error(toy_launch(&self.call), &err, AKO_BAD_INPUT, "got 2 tensors");
    toy_describe(&self, usual)->scalar_count = 0;
    expect_error(toy_launch(&self.call), &err, AKO_BAD_INPUT, "scalar_count is 0");
    toy_describe(&self, usual);
    self.w_shape[1] = 64;
    expect_error(toy_launch(&self.call), &err, AKO_BAD_INPUT, "it must be hidden / 2, which is 32");
    self.tensors[1].dtype = AKO_BF16;
    expect_error(toy_launch(&self.call), &err, AKO_BAD_INPUT, "w is bf16; it must be fp32");
    self.tensors[0].dtype = AKO_INT8;
    expect_error(toy_launch(&self.call), &err, AKO_BAD_INPUT, "the op takes fp16 bf16");
    assert_int_equal(ako_launch(NULL, &self.call, NULL), AKO_BAD_INPUT);
    expect_error(ako_get_op(cache, "other", &err), &err, AKO_BAD_INPUT, "no op 'other'");
}

static void test_empty_tensors_launch_nothing(G_GNUC_UNUSED void **state)
{
    expect_ok(toy_launch(CALL(toy.rows = toy.x = toy.y = 0)), &err);
    assert_int_equal(fake->launch_count, 0);
}

static void test_leading_dimensions_are_flattened(G_GNUC_UNUSED void **state)
{
    struct described self;
    ako_shape shapes[3];
    toy_describe(&self, usual);
    self.tensors[0].rank = 4;
    self.tensors[0].shape = (int64_t[]){3, 1, 4, 64};
    self.tensors[0].strides = (int64_t[]){288, 5, 72, 1};
    assert_string_equal(chosen(&self.call), "strided");
    expect_ok(ako_output_shapes(op, &self.call, shapes, &err) == AKO_OK, &err);
    assert_int_equal(shapes[2].rank, 4);
    assert_memory_equal(shapes[2].extents, self.tensors[0].shape, 4 * sizeof(int64_t));
    self.tensors[0].strides = (int64_t[]){300, 5, 72, 1};
    assert_false(ako_takes_layout(op, 0, &self.tensors[0]));
    expect_error(toy_launch(&self.call), &err, AKO_RULED_OUT, "evenly spaced");
}

static void test_scratch_is_the_callers_and_is_zeroed_where_it_must_be(G_GNUC_UNUSED void **state)
{
    _Alignas(256) char memory[4096];
    ako_choice choice;
    ako_call *call = CALL(toy.rows = 3);
    expect_error(toy_launch(call), &err, AKO_BAD_INPUT, "needs 1536 bytes of scratch");
    assert_true(ako_choose(op, call, &choice, NULL) == AKO_OK && choice.scratch_bytes == 1536);
    memset(memory, 1, sizeof memory);
    call->scratch = memory + 1;
    call->scratch_bytes = choice.scratch_bytes;
    expect_ok(toy_launch(call), &err);
    assert_ptr_equal(fake->launches[0].args[1], memory + 256);
    assert_ptr_equal(fake->launches[0].args[2], memory + 1280);
    assert_true(memory[1279] == 1 && memory[1280] == 0 && memory[1536] == 1);
    assert_true(fake->launches[1].chained && fake->launches[1].cluster[0] == 2);
    call->zeroed = memory + 2048;
    call->zeroed_bytes = choice.zeroed_bytes;
    expect_ok(toy_launch(call), &err);
    assert_ptr_equal(fake->launches[0].args[2], memory + 2048);
    assert_int_equal(fake->memsets, 1);
}

static void test_a_remembered_call_takes_new_addresses_and_scalars(G_GNUC_UNUSED void **state)
{
    _Alignas(256) char memory[8192];
    json_array_clear(json_object_get(catalog, "entries"));
    toy_add_entry("chained", "{}", 3, 4, TWO_STEPS);
    toy_add_entry("chained", "{}", 9, 16, WITH_MAP);
    toy_save_and_open((ako_options){.chained = true});
    const struct fake_launch *seen = fake->launches;
    int64_t first_map = 0;
    for (int64_t i = 1; i <= 3; i++) {
        float eps = 1e-5F * (float)i;
        ako_call *call = CALL(toy.rows = 3, toy.x = i << 12, toy.y = i << 24, toy.eps = eps);
        call->scratch = memory + 256 * i;
        call->scratch_bytes = 1536;
        call->zeroed = i == 2 ? memory + 4096 : NULL;
        call->zeroed_bytes = 512;
        expect_ok(toy_launch(call), &err);
        assert_true(seen[0].args[0] == i << 12 && seen[1].args[1] == i << 24);
        assert_ptr_equal(seen[1].args[0], call->scratch);
        assert_ptr_equal(seen[0].args[2], i == 2 ? call->zeroed : memory + 256 * i + 1024);
        assert_memory_equal(&seen[1].args[2], &(double){eps}, sizeof(double));
        assert_true(seen[0].chained == (i == 2) && seen[1].chained && seen[1].cluster[0] == 2);
        call->scratch_bytes = 1024;
        expect_error(toy_launch(call), &err, AKO_BAD_INPUT, "bytes of scratch");
        expect_ok(toy_launch(CALL(toy.y = i << 24, toy.eps = eps)), &err);
        first_map = i == 1 ? seen->args[1] : first_map; /* the stand-in adds the address in */
        assert_int_equal(seen->args[1], first_map + ((i - 1) << 24));
        assert_memory_equal(&seen->args[0], &eps, sizeof eps);
    }
    assert_int_equal(fake->memsets, 2);
}

static void test_chaining_is_the_callers_choice(G_GNUC_UNUSED void **state)
{
    toy_open((ako_options){.chained = true});
    ako_call *call = CALL();
    assert_string_equal(chosen(call), "chained");
    assert_true(toy_launch(call) && fake->launches[0].chained);
    call->unchained = true;
    assert_true(toy_launch(call) && !fake->launches[0].chained);
}

static void test_each_context_has_its_own_kernels(G_GNUC_UNUSED void **state)
{
    ako_call *call = CALL();
    toy_enter_gpu(1);
    assert_true(toy_launch(call) && fake->launches[0].gpu == 1);
    call->device = AKO_GPU(0);
    assert_true(toy_launch(call) && fake->launches[0].gpu == 0);
    assert_true(toy_launch(CALL()) && fake->launches[0].gpu == 1);
    toy_enter_gpu(-1);
    expect_error(toy_launch(CALL()), &err, AKO_BAD_INPUT, "cudaSetDevice");
    assert_true(toy_launch(call) && fake->loads == 2);
    call->device = AKO_GPU(2);
    expect_error(toy_launch(call), &err, AKO_FAULT, "cannot use GPU 2");
}

static void *launch_many(G_GNUC_UNUSED void *unused)
{
    for (int i = 0; i < 2000; i++) {
        ako_call *call = CALL(toy.rows = 9 + i % 4, toy.top = i % 200, toy.is_fancy = i % 3);
        call->device = AKO_GPU(i / 7 % 2);
        if (ako_launch(op, call, NULL) != AKO_OK)
            return NULL;
    }
    return op;
}

static void test_threads_share_an_op(G_GNUC_UNUSED void **state)
{
    GThread *threads[4];
    for (int i = 0; i < 4; i++)
        threads[i] = g_thread_new(NULL, launch_many, NULL);
    for (int i = 0; i < 4; i++)
        assert_non_null(g_thread_join(threads[i]));
    assert_int_equal(fake->launch_count, 8000);
    assert_int_equal(fake->loads, 4);
}

static void test_a_damaged_bundle_is_refused(G_GNUC_UNUSED void **state)
{
    sandbox_write("bundle/binary", "cods");
    expect_error(toy_launch(CALL()), &err, AKO_BAD_INPUT, "binary is damaged");
    sandbox_write("bundle/toy.json", "{\"format\": 2}");
    toy_open((ako_options){0});
    expect_error(op, &err, AKO_BAD_INPUT, "another format");
}

/* The stand-in's modules are in the heap, so the leak checker sees any that is not unloaded. */
static void test_any_driver_call_may_fail_and_be_tried_again(G_GNUC_UNUSED void **state)
{
    long live = fake->live;
    for (long nth = 1, calls = 1; nth <= calls; nth++) {
        toy_open((ako_options){0});
        assert_int_equal(fake->live, live);
        fake->calls = 0;
        fake->fail_at = nth;
        if (!toy_launch(CALL()))
            assert_holds(err.message, "fake failure");
        calls = MAX(calls, fake->calls + 1);
        fake->fail_at = 0;
        expect_ok(toy_launch(CALL()), &err);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        toy_test(test_a_hit_launches_the_plan_with_this_calls_values),
        toy_test(test_each_layout_gets_its_own_decision),
        toy_test(test_nothing_outside_what_was_validated_is_launched),
        toy_test(test_a_malformed_call_is_named),
        toy_test(test_empty_tensors_launch_nothing),
        toy_test(test_leading_dimensions_are_flattened),
        toy_test(test_scratch_is_the_callers_and_is_zeroed_where_it_must_be),
        toy_test(test_a_remembered_call_takes_new_addresses_and_scalars),
        toy_test(test_chaining_is_the_callers_choice),
        toy_test(test_each_context_has_its_own_kernels),
        toy_test(test_threads_share_an_op),
        toy_test(test_a_damaged_bundle_is_refused),
        toy_test(test_any_driver_call_may_fail_and_be_tried_again),
        toy_test(test_a_library_serves_where_it_starts_and_else_the_own_kernel),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
