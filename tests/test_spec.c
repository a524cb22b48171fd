/* Specs: what they mean, what does not change that, and how mistakes are reported. */
#include "spec/document.h"
#include "tests/support/specs.h"
#include <locale.h>

static char *features;

static struct spec *load_edited(const char *from, const char *to)
{
    g_autofree char *text = specs_edit(features, from, to);
    return specs_load(text);
}

static void test_interface_is_read(G_GNUC_UNUSED void **state)
{
    g_autoptr(spec_t) spec = specs_load(features);
    const struct signature *signature = spec->signatures[DTYPE_BF16];
    assert_string_equal(spec->summary, "Uses most keys, in a café.");
    assert_null(spec->signatures[DTYPE_FP16]);
    assert_int_equal(spec->signatures[DTYPE_FP32]->tensors[0].dtype, DTYPE_FP32);
    assert_int_equal(signature->axes[2].max, 64);
    assert_int_equal(signature->axes[3].kind, AXIS_OPTION);
    assert_true(signature->scalars[0].default_value == 1e-6);
    assert_int_equal(spec->independent, 0);
    assert_int_equal(spec->variants->len, 0);
    specs_assert_json(
        json_object_get(signature->json, "tensors"),
        "[{'name': 'x', 'dtype': 'bf16', 'shape': ['rows', 'hidden'], 'strided': true,"
        "  'special': ['-inf']},"
        " {'name': 'table', 'dtype': 'fp32', 'shape': ['pages', 'min(hidden, 8)'],"
        "  'constant': true, 'values': {'range': [-1.0, 1.0]}},"
        " {'name': 'page', 'dtype': 'int32', 'shape': ['rows'],"
        "  'values': {'below': 'pages', 'distinct': true}},"
        " {'name': 'y', 'dtype': 'bf16', 'shape': ['rows', 'hidden'], 'strided': true,"
        "  'output': true, 'may_alias': 'x'}]");
}

static void test_statements_keep_their_lines(G_GNUC_UNUSED void **state)
{
    g_autoptr(spec_t) spec = specs_load(features);
    struct statement **statements = (struct statement **)spec->statements->pdata;
    assert_int_equal(spec->statements->len, 3);
    assert_int_equal(statements[0]->rank, 0);
    assert_int_equal(statements[0]->line, 17);
    assert_int_equal(statements[1]->tensor, -1);
    assert_int_equal(statements[1]->line, 19);
    assert_string_equal(statements[1]->expression, "sum(c, hidden, x(r, c))        \n    / hidden");
    assert_int_equal(statements[2]->tensor, 3);
    assert_int_equal(statements[2]->line, 22);
    assert_string_equal(statements[2]->indices[1], "c");
    assert_string_equal(statements[2]->extents[1], "hidden");
}

static void assert_meanings(const char *const (*edits)[2], size_t count, bool same)
{
    g_autoptr(spec_t) clean = specs_load(features);
    for (size_t i = 0; i < count; i++) {
        g_autoptr(spec_t) spec = load_edited(edits[i][0], edits[i][1]);
        if (g_str_equal(spec->meaning, clean->meaning) != same)
            assert_string_equal(edits[i][1], same ? "the same meaning" : "another meaning");
    }
}

static void test_spelling_keeps_the_meaning(G_GNUC_UNUSED void **state)
{
    static const char *const edits[][2] = {
        {"1e-6", "0.000001"},
        {"1e-6", "'1.0E-06'"},
        {"max: 64", "max: 0x40"},
        {"max: 64", "max: 6_4"},
        {"[bf16, fp32]", "[BFloat16]"},
        {"dtype: fp32", "dtype: torch.float32"},
        {"strided: true", "dtype: T, constant: No, strided: Yes"},
        {"[-inf]", "-.Inf"},
        {"[-1, 1]", "{range: [-1.0, +1]}"},
        {"hidden % 2 == 0", "[hidden%2==0]"},
        {"{may_alias: x}", "{may_alias: x, shape: [rows, hidden], strided: true}"},
        {"{default: 1e-6,", "{<<: {default: 1e-6, range: [0, 1]},"},
        {"* 0.5", "*5e-1 /* half */"},
        {"total =", "total() ="},
        {"y(r, c)", "y(r < rows, c)"},
        {"café", "bar"},
        {"[1, 16]", "2"},
    };
    assert_meanings(edits, G_N_ELEMENTS(edits), true);
}

static void test_other_maths_changes_the_meaning(G_GNUC_UNUSED void **state)
{
    static const char *const edits[][2] = {
        {"1e-6", "1e-5"},
        {"0.5", "0.25"},
        {"0.5", "0.5f"},
        {"- mean", "+ mean"},
        {"max: 64", "max: 65"},
        {"% 2", "% 4"},
        {"[-inf]", "[inf]"},
        {"may_alias", "updates"},
        {"r < rows", "r < rows + 1"},
        {"y(r, c)", "y(c, r)"},
        {"[plain, twisted]", "[twisted, plain]"},
        {"dtype: fp32", "dtype: fp16"},
    };
    assert_meanings(edits, G_N_ELEMENTS(edits), false);
}

static void test_windows_file_reads_as_a_clean_one(G_GNUC_UNUSED void **state)
{
    g_autoptr(spec_t) clean = specs_load(features);
    g_autoptr(GString) text = g_string_new(features);
    g_string_replace(text, "\n", "\r\n", 0);
    sandbox_write("my spécs/an op.yaml", g_string_prepend(text, "\xEF\xBB\xBF")->str);
    setlocale(LC_ALL, "de_DE.UTF-8"); /* where the machine has it */
    g_autoptr(spec_t) spec = spec_load(sandbox_path("my spécs/an op.yaml"), NULL, NULL);
    setlocale(LC_ALL, "C");
    assert_non_null(spec);
    assert_string_equal(spec->meaning, clean->meaning);
    assert_string_equal(spec->summary, clean->summary);
    assert_int_equal(((struct statement *)spec->statements->pdata[2])->line, 22);
}

static const struct {
    const char *from, *to, *place, *reason;
} mistakes[] = {
    {"summary", "sumary", ":2:", "did you mean 'summary'"},
    {"summary", "op", ":2:", "duplicate key 'op'"},
    {"café", "caf\xe9", ":2:", "save the file as UTF-8"},
    {"summary: ", "summary:\u00a0", ":2:", "no-break spaces"},
    {"  table:", "\u00a0\u00a0table:", ":9:", "no-break spaces"},
    {"  eps:", "  \u00a0eps:", ":12:", "no-break spaces"},
    {"kind: capacity", "kind: \u00a0capacity", ":4:", "no-break spaces"},
    {"op: features", "op: my-op", ":1:", "cannot be a name"},
    {"[bf16,", "[bf61,", ":3:", "did you mean 'bf16'"},
    {"[bf16,", "[int8,", ":3:", "T is bf16"},
    {"dtype: fp32", "dtype: uint8", ":9:", "'uint8' is not supported; use fp32, fp16"},
    {"dtype: fp32", "dtype: fp6", ":9:", "'fp6' is not supported"},
    {"dtype: fp32", "dtype: uint", ":9:", "'uint' is not supported"},
    {"dynamic", "dynamc", ":4:", "did you mean 'dynamic'"},
    {"{kind: capacity, max: 64}", "capacity", ":4:", "needs its maximum"},
    {"hidden: fixed", "hidden: fixed, t: fixed", ":4:", "'T' is kept"},
    {"twisted", "HIDDEN", ":5:", "upper-case name of 'hidden'"},
    {"twisted", "bf16", ":5:", "kept for ako"},
    {"twisted", "2", ":5:", "words or integers"},
    {"hidden % 2", "hiden % 2", ":6:", "did you mean 'hidden'"},
    {"hidden % 2 == 0", "!hidden", ":6:", "put quotes"},
    {"hidden % 2 == 0", "rows ? 1 : 0", ":6:", "put quotes"},
    {"hidden % 2 == 0", "[rows ? 1 : 0]", ":6:", "put quotes"},
    {"  x: {", "\tx: {", ":8:", "not tabs"},
    {"strided: true", "strided: maybe", ":8:", "true or false"},
    {"  table:", "  class:", ":9:", "C++ keyword"},
    {"  table:", "  exp:", ":9:", "function of the reference"},
    {"  table:", "  rows:", ":9:", "already an axis"},
    {"[-1, 1]", "[1, -1]", ":9:", "swap"},
    {"[-1, 1]", "{below: rows}", ":9:", "for integers"},
    {", values: {below: pages, distinct: true}", "", ":10:", "needs 'values'"},
    {"{below: pages, distinct: true}", "[0, 3e9]", ":10:", "does not fit int32"},
    {"below: pages", "lengths: pages", ":10:", "'also' go with 'below'"},
    {"1e-6", "1", ":12:", "outside 'range'"},
    {"1e-6", "0,5", ":12:", "unknown key '5'"},
    {"{default: 1e-6, range: [1e-8, 1e-3]}", "{type: int32}", ":12:", "default or a range"},
    {"may_alias: x", "may_alias: tabel", ":14:", "did you mean 'table'"},
    {"may_alias: x", "may_alias: table", ":14:", "is constant"},
    {"may_alias: x", "may_alias: x, shape: [rows]", ":14:", "'shape' differs"},
    {"may_alias: x", "may_alias: x, strided: false", ":14:", "'strided' differs"},
    {"x}\n", "x}\n  z: {updates: x}\n", ":15:", "another output"},
    {"x}\n", "x}\n  z: {shape: [1]}\n", ":16:", "no statement writes the output 'z'"},
    {"reference: |", "reference: >", ":15:", "write 'reference: |'"},
    {"// A", "# A", ":16:", "starts with //"},
    {"table(p, 0));", "table(p, 0))", ":18:", "with ';'"},
    {"table(p, 0));", "table(p, 0);", ":17:", "never closed"},
    {"table(p, 0));", "mean(p));", ":17:", "read before it is written"},
    {"r < rows", "r", ":18:", "needs extents"},
    {"r < rows", "r < rosw", ":18:", "did you mean 'rows'"},
    {"r < rows", "eps < rows", ":18:", "already a scalar"},
    {"mean(r < rows)", "total(r < rows)", ":18:", "written twice"},
    {"/* ; */", "/* ;", ":19:", "no '*/'"},
    {"/ hidden", "/ hiddne", ":20:", "did you mean 'hidden'"},
    {"/ hidden", "/ n", ":20:", "unknown name 'n'; use one of: r, rows, hidden, pages"},
    {"/ hidden", "/ x(r, c)", ":20:", "'c' is an index only in the last argument"},
    {"/ hidden", "/ max(rosw, 1)", ":20:", "did you mean 'rows'"},
    {"/ hidden", "/ max(x(r, 0), 0, 1)", ":20:", "'max' takes two values"},
    {"/ hidden", "/ pow(2)", ":20:", "'pow' takes 2 arguments, not 1"},
    {"sum(c, hidden,", "sum(c,", ":19:", "'sum' takes an index, its extent and a term"},
    {"sum(c,", "sun(c,", ":19:", "did you mean 'sum'"},
    {"sum(c,", "prod(c,", ":19:", "no function of the reference (sum, "},
    {"x(r, c))", "x(r, k))", ":19:", "unknown name 'k'; use one of: r, c, "},
    {"x(r, c))", "x(c))", ":19:", "'x' has the shape [rows, hidden], so it takes 2 indices, not 1"},
    {"x(r, c))", "x[r][c])", ":19:", "takes 2 indices in round brackets"},
    {"mean(r) *", "mean(r, c) *",
     ":22:", "'mean' has the shape [rows], so it takes 1 index, not 2"},
    {"mean(r) *", "exp(mean) *", ":22:", "takes 1 index in round brackets"},
    {"mean(r) *", "maen(r) *", ":22:", "did you mean 'mean'"},
    {"eps * total", "ep * total", ":22:", "did you mean 'eps'"},
    {"eps * total", "eps(total)", ":22:", "'eps' is one number"},
    {"eps * total", "total(r)", ":22:", "'total' is one number"},
    {"y(r, c)", "x(r, c)", ":22:", "'updates: x'"},
    {"y(r, c)", "y(r)", ":22:", "takes 2 indices"},
    {"y(r, c)", "y(r, r)", ":22:", "appears twice"},
    {"y(r, c)", "y(r < 4, c)", ":22:", "runs to 'rows'"},
    {"y(r, c) =", "y(r, c) +=", ":22:", "expected '='"},
    {"independent: rows", "independent: hidden", ":23:", "must come first"},
    {"[1, 16]", "[1,024]", ":25:", "leading zeros"},
    {"[1, 16]", "0", ":25:", "a size is from 1"},
    {"hidden: 8", "hidden: 7", ":25:", "hidden % 2 == 0"},
    {"hidden: 8, ", "", ":25:", "'hidden' has no size"},
    {"pages: 16}", "pages: 16}\n---\nop: b", ":26:", "second YAML document"},
    {"pages: 16}", "pages: 16}\nvariants: gone.cu", ":26:", "does not exist"},
};

static void test_mistakes_name_line_and_cure(G_GNUC_UNUSED void **state)
{
    for (size_t i = 0; i < G_N_ELEMENTS(mistakes); i++) {
        g_autofree char *text = specs_edit(features, mistakes[i].from, mistakes[i].to);
        g_autofree char *place = g_strconcat("op.yaml", mistakes[i].place, NULL);
        specs_assert_refused(text, place, mistakes[i].reason);
    }
}

static void test_unusual_right_sides_are_left_to_the_compiler(G_GNUC_UNUSED void **state)
{
    static const char *const terms[] = {
        "sum(x, 2, sum(x, x + 1, x)) * x(r, 0)",
        "sum((i), 2, i) + max(int j, 2, j) + min(eps, 3, eps)",
        "sum(\u03b1, 2, \u03b1)",
        "(x)(r, c) + sizeof(x) + total() + threadIdx.x * 0",
        "(uint32_t)c + static_cast<uint>(c) + llabs(c)",
        "atan2(1.0, M_PI) + HIDDEN + (style == plain)",
        "[&](long long k, long long x) { auto twice = 2 * k; return twice + x; }(c, r)",
        "std::integral_constant<int, 2>::value + 'a' + 1'000",
        "may_round(eps, bf16) + max(c, r) + x(min(r, 1), max(i, 1, i))",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(terms); i++)
        spec_free(load_edited("eps * total", terms[i]));
}

static void test_only_reads_that_may_leave_a_tensor_are_doubted(G_GNUC_UNUSED void **state)
{
    g_autoptr(spec_t) spec = load_edited("x(r, c))", "x(r, min(c+1, hidden)))");
    g_autofree char *reads = spec_doubtful_reads(spec);
    g_auto(GStrv) lines = g_strsplit(reads + 1, "\n", 0);
    assert_int_equal(g_strv_length(lines), 2);
    assert_holds(lines[0], "op.yaml:19: in x(r, min(c + 1, hidden)), is min(c + 1, hidden) always "
                           "at least 0 and below hidden?");
    assert_holds(lines[1], "op.yaml:22: in table(page(r), 0), is page(r) always");
}

static void test_files_past_a_limit_are_refused(G_GNUC_UNUSED void **state)
{
    g_autofree char *large = g_strnfill((MAX_DOCUMENT_MIB << 20) + 1, '#');
    g_autofree char *deep = g_strnfill(500000, '[');
    g_autoptr(GString) aliases = g_string_new("a0: &a0 [x, x]\n");
    for (int i = 1; i < 64; i++)
        g_string_append_printf(aliases, "a%d: &a%d [*a%d, *a%d]\n", i, i, i - 1, i - 1);
    specs_assert_refused(large, "op.yaml", "limit of 1 MiB");
    specs_assert_refused(deep, "op.yaml:1:", "limit of 32");
    specs_assert_refused(aliases->str, "op.yaml:", "with aliases written out");
    specs_assert_refused("a: &a [*a]", "op.yaml:1:", "anchor");
    specs_assert_refused("", "op.yaml:1:", "found nothing");
    assert_holds(sandbox_run(2, "mkfifo pipe.yaml && ako list pipe.yaml"), "not a regular file");
}

/* The texts of a flag's shapes, with a star on whole ones; or the error. */
static void assert_shapes(const struct spec *spec, const char *flag, const char *expected)
{
    json_auto_t *shapes = json_array();
    g_autoptr(GString) texts = g_string_new(NULL);
    ako_error err;
    if (!spec_parse_shape(spec, flag, shapes, &err)) {
        assert_int_equal(json_array_size(shapes), 0);
        assert_holds(err.message, expected);
        return;
    }
    assert_true(spec_parse_shape(spec, flag, shapes, &err));
    for (size_t i = 0; i < json_array_size(shapes); i++) {
        const json_t *shape = json_array_get(shapes, i);
        g_autofree char *text = spec_shape_text(shape);
        g_string_append_printf(texts, "%s%s ", text, json_object_get(shape, "whole") ? "*" : "");
    }
    g_string_replace(texts, ",hidden=8,pages=4,style=plain", "", 0);
    assert_string_equal(g_strchomp(texts->str), expected);
}

#define REST ",hidden=8,pages=4,style=plain"

static void test_shape_flags(G_GNUC_UNUSED void **state)
{
    g_autoptr(spec_t) spec = specs_load(features);
    assert_shapes(spec, "pages=4, hidden = 8,rows=1e3",
                  "rows=1000 rows=1000,hidden=8,pages=4,style=twisted");
    assert_shapes(spec, "x.stride0=16,y.in_place=true,rows=2" REST,
                  "rows=2,x.stride0=16,y.in_place=1");
    assert_shapes(spec, "rows=3..20" REST, "rows=4* rows=8* rows=16* rows=20*");
    assert_shapes(spec, "row=1" REST, "did you mean 'rows'");
    assert_shapes(spec, "rows=1,x.strid0=8" REST, "did you mean 'x.stride0'");
    assert_shapes(spec, "rows=1,style=plian", "did you mean 'plain'");
    assert_shapes(spec, "rows=1,16" REST, "repeat --shape");
    assert_shapes(spec, "rows=1,rows=2" REST, "given twice");
    assert_shapes(spec, "rows=8..1" REST, "swap the ends");
    assert_shapes(spec, "rows=1,hidden=2..8", "only a dynamic axis");
    assert_shapes(spec, "rows=1,hidden=8,pages=65", "64");
    assert_shapes(spec, "rows=1..8,hidden=7,pages=4", "hidden % 2 == 0");
    assert_shapes(spec, "rows=99999999999999999999" REST, "not a 64-bit integer");
}

static void test_range_takes_the_largest_allowed_sizes(G_GNUC_UNUSED void **state)
{
    g_autoptr(spec_t) thirds = load_edited("hidden % 2 == 0", "rows % 3 != 2 && rows < 17");
    g_autoptr(spec_t) bounded = load_edited("hidden % 2 == 0", "rows <= 100001");
    assert_shapes(thirds, "rows=1..64" REST, "rows=1* rows=4* rows=7* rows=16*");
    assert_shapes(bounded, "rows=60000..1000000" REST, "rows=65536* rows=100001*");
}

static void test_shape_sets(G_GNUC_UNUSED void **state)
{
    g_autoptr(spec_t) spec = load_edited(
        "{rows: [1, 16], hidden: 8, pages: 16}",
        "[&a {rows: [1, 1], hidden: 8, pages: 2, style: plain}, *a, {<<: *a, rows: 3..4}]");
    json_auto_t *shapes = json_array();
    ako_error err;
    assert_true(spec_shape_set(spec, "default", shapes, &err));
    specs_assert_json(shapes,
                      "[{'rows': 1, 'hidden': 8, 'pages': 2, 'style': 'plain'},"
                      " {'rows': 4, 'hidden': 8, 'pages': 2, 'style': 'plain', 'whole': true}]");
    assert_false(spec_shape_set(spec, "defualt", shapes, &err));
    assert_holds(err.message, "did you mean 'default'");
}

static void test_huge_product_is_refused(G_GNUC_UNUSED void **state)
{
    g_autoptr(GString) sizes = g_string_new("&sizes [2");
    for (int i = 2; i < 2000; i++)
        g_string_append_printf(sizes, ", %d", 2 * i);
    g_string_append(sizes, "], hidden: *sizes");
    g_autofree char *text = specs_edit(features, "[1, 16], hidden: 8", sizes->str);
    specs_assert_refused(text, "op.yaml:25:", "too many shapes");
}

static void test_shipped_ops_load(G_GNUC_UNUSED void **state)
{
    g_autoptr(GPtrArray) ops = spec_list_shipped();
    ako_error err;
    assert_true(ops->len > 0);
    for (guint i = 0; i < ops->len; i++) {
        g_autoptr(spec_t) spec = spec_load(ops->pdata[i], NULL, &err);
        assert_string_equal(spec ? spec->op : err.message, ops->pdata[i]);
        assert_true(spec && spec->is_shipped && spec->variants->len > 0);
    }
    assert_null(spec_load("rmsnrom", NULL, &err));
    assert_holds(err.message, "did you mean 'rmsnorm'");
}

static void test_list_shows_ops(G_GNUC_UNUSED void **state)
{
    assert_holds(sandbox_run(0, "ako list"), "rows (dynamic), hidden (fixed)");
    assert_holds(sandbox_run(0, "ako list \"$ROOT/tests/specs/features.yaml\""),
                 "rows=16,hidden=8,pages=16,style=twisted");
    sandbox_run(0, "ako list --json rmsnorm > list.json");
    json_t *op = json_array_get(json_object_get(sandbox_read_json("list.json"), "ops"), 0);
    specs_assert_json(json_object_get(op, "dtypes"), "['bf16', 'fp16', 'fp32']");
}

static void test_new_never_overwrites(G_GNUC_UNUSED void **state)
{
    assert_holds(sandbox_run(0, "ako new mine && ako list mine.yaml"), "mine: 2 candidates");
    sandbox_write("taken.cu", "my work");
    assert_holds(sandbox_run(2, "ako new taken"), "taken.cu exists");
    assert_string_equal(sandbox_read("taken.cu"), "my work");
    sandbox_run(2, "ako new mine");
    sandbox_run(2, "ako new reference");
    sandbox_run(2, "ako new rmsnorm");
    sandbox_run(2, "ako new my-op");
    assert_string_equal(sandbox_run(0, "ls"), "mine.cu\nmine.yaml\ntaken.cu\n");
}

static void test_new_op_passes_check(G_GNUC_UNUSED void **state)
{
    assert_holds(sandbox_run(0, "ako new mine && ako check mine.yaml --device cpu --dtype bf16"),
                 ": 2 ok");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        sandbox_test(test_interface_is_read),
        sandbox_test(test_statements_keep_their_lines),
        sandbox_test(test_spelling_keeps_the_meaning),
        sandbox_test(test_other_maths_changes_the_meaning),
        sandbox_test(test_windows_file_reads_as_a_clean_one),
        sandbox_test(test_mistakes_name_line_and_cure),
        sandbox_test(test_unusual_right_sides_are_left_to_the_compiler),
        sandbox_test(test_only_reads_that_may_leave_a_tensor_are_doubted),
        sandbox_test(test_files_past_a_limit_are_refused),
        sandbox_test(test_shape_flags),
        sandbox_test(test_range_takes_the_largest_allowed_sizes),
        sandbox_test(test_shape_sets),
        sandbox_test(test_huge_product_is_refused),
        sandbox_test(test_shipped_ops_load),
        sandbox_test(test_list_shows_ops),
        sandbox_test(test_new_never_overwrites),
        sandbox_test(test_new_op_passes_check),
    };
    features = text_read("tests/specs/features.yaml", 1, NULL);
    return features ? cmocka_run_group_tests(tests, NULL, NULL) : 1;
}
