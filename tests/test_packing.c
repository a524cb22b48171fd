/* Packings: how a spec gives one, and that libako and the reference agree on it. */
#include "tests/support/expect.h"
#include "tests/support/specs.h"

static const char SPEC[] =
    "op: unpack\n"
    "dtypes: fp32\n"
    "axes: {sheets: fixed, rows: fixed, columns: fixed}\n"
    "inputs:\n"
    "  w:\n"
    "    shape: [sheets, rows, columns]\n"
    "    constant: true\n"
    "    packing:\n"
    "      name: tiles\n"
    "      split: [{sheet: rest}, {band: rest, row: 3}, {tile: rest, pair: 2, column: 2}]\n"
    "      order: [tile, sheet, band, column, row, pair]\n"
    "outputs: {y: {shape: [sheets, rows, columns]}}\n"
    "reference: y(s, r, c) = w(s, r, c);\n"
    "shapes: {default: {sheets: 2, rows: 6, columns: 8}}\n";

enum { COUNT = 2 * 6 * 8 };
static const int64_t SHAPE[] = {2, 6, 8};
static ako_error err;

static void test_mistakes_name_line_and_cure(G_GNUC_UNUSED void **state)
{
    static const char *const mistakes[][4] = {
        {"    constant: true\n", "", ":8:", "'constant: true'"},
        {"{sheet: rest}, ", "", ":10:", "each of the 3 dimensions"},
        {"band: rest", "band: 2", ":10:", "starts with its outermost"},
        {"row: 3", "row: 0", ":10:", "2 or more"},
        {"row: 3", "row: 1024, line: 2048", ":10:", "at most 1048576"},
        {"pair: 2", "row: 2", ":10:", "names two digits"},
        {"row, pair]", "row]", ":11:", "add 'pair'"},
        {"row, pair]", "row, row]", ":11:", "listed twice"},
        {"rows: 6", "rows: 7", ":14:", "rows % 3 == 0"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(mistakes); i++) {
        g_autofree char *text = specs_edit(SPEC, mistakes[i][0], mistakes[i][1]);
        specs_assert_refused(text, mistakes[i][2], mistakes[i][3]);
    }
}

static ako_op *open_op(ako_cache *cache, const char *name, const char *text)
{
    sandbox_write(name, text);
    ako_op *op = ako_get_op(cache, sandbox_path(name), &err);
    expect_ok(op, &err);
    return op;
}

static bool launch(ako_op *op, float *packed, float *y, const char *const *packings)
{
    ako_tensor tensors[] = {{packed, AKO_FP32, 3, SHAPE, NULL}, {y, AKO_FP32, 3, SHAPE, NULL}};
    ako_call call = {.tensors = tensors, .tensor_count = 2, .packings = packings};
    return ako_launch(op, &call, &err) == AKO_OK;
}

static void test_the_reference_reads_what_was_packed_and_no_other_layout(G_GNUC_UNUSED void **state)
{
    ako_cache *cache = ako_open(&(ako_options){.cpu = true, .on_miss = AKO_MISS_REFERENCE}, &err);
    g_autofree char *edited = specs_edit(SPEC, "column, row, pair", "pair, row, column");
    ako_op *op = open_op(cache, "op.yaml", SPEC), *other = open_op(cache, "other.yaml", edited);
    float plain[COUNT], packed[COUNT], y[COUNT];
    for (int i = 0; i < COUNT; i++)
        plain[i] = (float)i;
    ako_tensor weight = {plain, AKO_FP32, 3, SHAPE, NULL};
    expect_ok(ako_pack(op, 0, &weight, packed, &err) == AKO_OK, &err);
    assert_memory_equal(packed, ((float[]){0, 2, 8, 10, 16, 18, 1, 3}), 8 * sizeof(float));
    g_autofree char *saved = g_strdup(ako_packing(op, 0));
    expect_ok(launch(op, packed, y, (const char *[]){saved, NULL}), &err);
    assert_memory_equal(y, plain, sizeof y);

    expect_error(launch(op, plain, y, NULL), &err, AKO_BAD_INPUT,
                 "of w is none; it must be tiles-");
    expect_error(launch(other, packed, y, (const char *[]){saved, NULL}), &err, AKO_BAD_INPUT,
                 "of w is tiles-");
    expect_error(launch(op, packed, y, (const char *[]){saved, saved}), &err, AKO_BAD_INPUT,
                 "it must be none");
    ako_close(cache);
}

static void test_what_cannot_be_packed_is_refused(G_GNUC_UNUSED void **state)
{
    ako_cache *cache = ako_open(&(ako_options){.cpu = true}, &err);
    ako_op *op = open_op(cache, "op.yaml", SPEC);
    float plain[COUNT] = {0}, packed[COUNT];
    const struct {
        int index;
        ako_tensor weight;
        const char *words;
    } cases[] = {
        {1, {plain, AKO_FP32, 3, SHAPE, NULL}, "has no packing"},
        {0, {plain, AKO_INT8, 3, SHAPE, NULL}, "must be fp32"},
        {0, {plain, AKO_FP32, 2, SHAPE, NULL}, "3 dimensions"},
        {0, {plain, AKO_FP32, 3, SHAPE, (int64_t[]){48, 1, 6}}, "must be dense"},
        {0, {plain, AKO_FP32, 3, (int64_t[]){2, 6, 6}, NULL}, "multiple of 4"},
        {0, {packed + 1, AKO_FP32, 3, SHAPE, NULL}, "their own memory"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        expect_error(ako_pack(op, cases[i].index, &cases[i].weight, packed, &err) == AKO_OK, &err,
                     AKO_BAD_INPUT, cases[i].words);
    ako_close(cache);
}

/* The cache is made to name a GPU, since only such decisions are exported as C. */
static void test_exported_c_asks_for_the_packing(G_GNUC_UNUSED void **state)
{
    sandbox_write("op.yaml", SPEC);
    sandbox_run(0, "ako tune op.yaml --device cpu && sed -i 's/\"device\": \"cpu\"/\"device\": "
                   "\"A GPU\"/; s/\"emulated\": true/\"emulated\": false/' home/kernel_cache.json "
                   "&& ako export unpack -o mine");
    assert_holds(sandbox_read("mine.h"), "const char *w_packing; /* \"tiles-");
    assert_holds(sandbox_read("mine.c"), "!strcmp(args->w_packing, \"tiles-");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        sandbox_test(test_mistakes_name_line_and_cure),
        sandbox_test(test_the_reference_reads_what_was_packed_and_no_other_layout),
        sandbox_test(test_what_cannot_be_packed_is_refused),
        sandbox_test(test_exported_c_asks_for_the_packing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
