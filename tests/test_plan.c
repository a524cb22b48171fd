#include "tests/support/expect.h"

#include "plan/plan.h"
#include "tests/support/toy_op.h"

static ako_error err;
static struct signature *toy;

static int set_up(G_GNUC_UNUSED void **state)
{
    json_auto_t *json = json_from(TOY_SIGNATURE("bf16"));
    return (toy = signature_parse(json, NULL)) ? 0 : -1;
}

static int tear_down(G_GNUC_UNUSED void **state)
{
    signature_free(toy);
    return 0;
}

/* A usual shape with `changes`. */
static json_t *shape_with(const char *changes)
{
    json_t *shape = json_from("{'rows': 12, 'hidden': 64, 'pages': 3, 'style': 'fancy'}");
    json_object_update_new(shape, json_from(changes));
    return shape;
}

static bool read_call(const char *changes, struct call *call)
{
    json_auto_t *shape = shape_with(changes);
    return call_from_json(toy, shape, call, &err);
}

static void test_shapes_round_trip_and_have_their_class(G_GNUC_UNUSED void **state)
{
    static const char *const cases[][2] = {
        {"{}", "contiguous"},
        {"{'x.align': 16}", "contiguous"},
        {"{'x.stride0': 72}", "strided=x"},
        {"{'y.stride0': 65, 'w.align': 4}", "strided=y align=2"},
        {"{'x.stride0': 128, 'x.align': 8, 'y.in_place': 1}", "strided=x,y align=8 in_place=y"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        struct call call;
        expect_ok(read_call(cases[i][0], &call), &err);
        json_auto_t *given = shape_with(cases[i][0]), *back = call_to_json(toy, &call);
        json_auto_t *class = call_class(toy, &call);
        json_auto_t *bucket = json_from("{'rows': 16, 'hidden': 64, 'style': 'fancy'}");
        assert_true(json_equal(given, back));
        assert_true(json_equal(json_object_get(class, "shape"), bucket));
        assert_string_equal(json_string_value(json_object_get(class, "layout")), cases[i][1]);
    }
}

static void test_bad_shapes_are_refused(G_GNUC_UNUSED void **state)
{
    static const char *const cases[][2] = {
        {"{'hiden': 2}", "did you mean 'hidden'?"},
        {"{'x.stride': 2}", "did you mean 'x.stride0'?"},
        {"{'hidden': 63}", "requires hidden % 2 == 0, but hidden=63"},
        {"{'rows': 0}", "must be from 1"},
        {"{'pages': 101}", "from 1 to 100"},
        {"{'style': 'odd'}", "\"plain\", \"fancy\""},
        {"{'x.stride0': 63}", "at least 64"},
        {"{'x.stride1': 2}", "always dense"},
        {"{'w.stride0': 40}", "'strided'"},
        {"{'w.align': 2}", "from 4 to 256"},
        {"{'y.in_place': 1, 'y.stride0': 80}", "layout of x alone"},
        {"{'rows': 4000000000, 'hidden': 4000000000}", "2^52"},
        {"{'x.stride0': 9223372036854775807}", "2^52"},
    };
    struct call call;
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        expect_error(read_call(cases[i][0], &call), &err, AKO_BAD_INPUT, cases[i][1]);
}

static void test_resize_keeps_padding_and_alignment(G_GNUC_UNUSED void **state)
{
    struct call call;
    expect_ok(read_call("{'x.stride0': 72, 'y.align': 4}", &call), &err);
    call.axes[0] = 5;
    call.axes[1] = 128;
    expect_ok(call_resize(toy, &call, &err), &err);
    assert_int_equal(call_span(toy, &call, 0), 4 * 136 + 128);
    assert_int_equal(call.tensors[0].align, 16);
    assert_true(call_is_dense(toy, &call, 2));
    assert_int_equal(call.tensors[2].align, 4);
}

static struct plan *plan_with(const char *step_changes)
{
    json_auto_t *json = json_from(
        "{'params': {'MODE': 'word', 'THREADS': 128}, 'where': 'x.align >= 16 && STYLE == fancy',"
        " 'scratch': [{'name': 'sums', 'bytes': 'rows * sizeof(T)'}],"
        " 'steps': [{'kinds': 'pppfdCi', 'grid': ['ceil_div(rows, 5)', 2], 'block': 'THREADS',"
        "  'chains': true, 'args': ['x', 'sums', 'nullptr', 'eps', 'eps', 'top', 'rows * "
        "hidden']}]}");
    json_object_update_new(json_array_get(json_object_get(json, "steps"), 0),
                           json_from(step_changes));
    return plan_parse(json, toy, &err);
}

#define ARG(launch, index, type) (*(type *)((launch).arg_bytes + (launch).arg_offsets[index]))

static void test_bind_fills_a_launch(G_GNUC_UNUSED void **state)
{
    struct plan *plan = plan_with("{}");
    struct call call;
    struct launch launch;
    int64_t scratch;
    expect_ok(plan && read_call("{}", &call) && plan_admits(plan, &call, &err), &err);
    assert_true(plan_scratch_bytes(plan, &call, &scratch, &err) && scratch == 24);
    call.tensors[0].address = 4096;
    expect_ok(plan_bind(plan, 0, &call, (int64_t[]){8192}, false, &launch, &err), &err);
    assert_true(launch.grid[0] == 3 && launch.grid[1] == 2 && launch.block[0] == 128);
    assert_true(ARG(launch, 0, int64_t) == 4096 && ARG(launch, 1, int64_t) == 8192);
    assert_true(ARG(launch, 2, int64_t) == 0 && ARG(launch, 3, float) == 1e-6F);
    assert_true(ARG(launch, 4, double) == 1e-6F && ARG(launch, 5, uint8_t) == 4);
    assert_true(ARG(launch, 6, int) == 12 * 64 && !launch.chained);
    assert_true(plan_bind(plan, 0, &call, &scratch, true, &launch, &err) && launch.chained);
    plan_free(plan);
}

static void test_calls_outside_a_plan_are_ruled_out(G_GNUC_UNUSED void **state)
{
    struct plan *plan = plan_with("{}");
    struct call call;
    assert_true(read_call("{'x.align': 8}", &call));
    expect_error(plan_admits(plan, &call, &err), &err, AKO_RULED_OUT, "needs x.align >= 16");
    assert_true(read_call("{'rows': 33554432}", &call));
    expect_error(plan_admits(plan, &call, &err), &err, AKO_RULED_OUT, "is 2147483648");
    assert_true(read_call("{}", &call));
    call.scalars[1] = 256;
    expect_error(plan_admits(plan, &call, &err), &err, AKO_RULED_OUT, "'top' is 256");
    plan_free(plan);
}

static void test_geometry_past_the_limits_is_a_fault(G_GNUC_UNUSED void **state)
{
    static const char *const cases[][2] = {{"{'grid': [1, 65536]}", "grid.y is 65536"},
                                           {"{'grid': 'rows / 64'}", "grid.x is 0"},
                                           {"{'block': [64, 32]}", "2048 threads"},
                                           {"{'cluster': 2}", "not a multiple"}};
    struct call call;
    struct launch launch;
    assert_true(read_call("{}", &call));
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        struct plan *plan = plan_with(cases[i][0]);
        expect_error(plan_bind(plan, 0, &call, (int64_t[]){0}, false, &launch, &err), &err,
                     AKO_FAULT, cases[i][1]);
        plan_free(plan);
    }
}

static void test_a_tensor_map_is_bound_innermost_first(G_GNUC_UNUSED void **state)
{
    json_auto_t *json = json_from(
        "{'maps': [{'name': 'tiles', 'of': 'x', 'sizes': ['rows', 'hidden'], 'swizzle': [64],"
        "           'strides': ['x.stride0'], 'box': [8, 32]}],"
        " 'steps': [{'kinds': 'im', 'args': ['rows', 'tiles']}]}");
    struct plan *plan = plan_parse(json, toy, &err);
    struct call call;
    struct launch launch;
    expect_ok(plan && read_call("{'x.stride0': 72}", &call), &err);
    expect_error(plan_admits(plan, &call, &err), &err, AKO_RULED_OUT, "needs sm_90");
    call.sm = 90;
    expect_ok(plan_bind(plan, 0, &call, NULL, false, &launch, &err), &err);
    struct tensor_map map = ARG(launch, 1, struct tensor_map);
    assert_true(launch.map_count == 1 && launch.map_args[0] == 1 && map.swizzle_bytes == 64);
    assert_true(map.sizes[0] == 64 && map.sizes[1] == 12 && map.stride_bytes[0] == 144);
    assert_true(map.box[0] == 32 && map.box[1] == 8 && map.element_bytes == 2);
    assert_true(read_call("{'hidden': 68}", &call));
    call.sm = 90;
    expect_error(plan_admits(plan, &call, &err), &err, AKO_RULED_OUT, "not a multiple of 16");
    plan_free(plan);
}

static void test_bad_plans_are_refused(G_GNUC_UNUSED void **state)
{
    static const char *const cases[][2] = {
        {"{'kinds': 'pp'}", "lists 7, but the kernel has 2"},
        {"{'kinds': 'i', 'args': ['x']}", "'x' is a pointer"},
        {"{'kinds': 'i', 'args': ['eps']}", "'eps' is a floating-point number"},
        {"{'kinds': 'f', 'args': ['rows']}", "'rows' is an integer"},
        {"{'kinds': '?', 'args': ['rows']}", "cannot pass"},
        {"{'kinds': 'f', 'args': ['esp']}", "did you mean 'eps'?"},
        {"{'block': 'THREAD'}", "did you mean 'THREADS'?"},
        {"{'block': 'MODE'}", "holds words"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        expect_error(plan_with(cases[i][0]), &err, AKO_BAD_INPUT, cases[i][1]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_shapes_round_trip_and_have_their_class),
        cmocka_unit_test(test_bad_shapes_are_refused),
        cmocka_unit_test(test_resize_keeps_padding_and_alignment),
        cmocka_unit_test(test_bind_fills_a_launch),
        cmocka_unit_test(test_calls_outside_a_plan_are_ruled_out),
        cmocka_unit_test(test_geometry_past_the_limits_is_a_fault),
        cmocka_unit_test(test_a_tensor_map_is_bound_innermost_first),
        cmocka_unit_test(test_bad_plans_are_refused),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
