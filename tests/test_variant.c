/* Variants: headers, inline entries, and what their hashes cover. */
#include "spec/text.h"
#include "tests/support/specs.h"

static char *spec_text, *source;
static struct spec *features;

static struct variant *load(const char *name, const char *text)
{
    ako_error err;
    sandbox_write(name, text);
    struct variant *variant = variant_load(features, sandbox_path(name), &err);
    if (!variant)
        g_error("%s", err.message);
    return variant;
}

static void test_header_is_read(G_GNUC_UNUSED void **state)
{
    g_autoptr(variant_t) variant = load("my kérnels/v 1.cu", source);
    assert_string_equal(variant->name, "v 1");
    assert_string_equal(variant->source, source);
    assert_int_equal(variant_candidate_count(variant), 8);
    specs_assert_json(
        variant->params,
        "{'THREADS': [128, 256], 'ACCUMULATOR': ['float', 'double'], 'UNROLL': [1, 0]}");
    specs_assert_json(variant->launch,
                      "{'where': '(hidden % 8 == 0) && (x.align >= 16 || style == plain)',"
                      " 'steps': [{'kernel': 'kernel', 'grid': ['ceil_div(rows, 4)', '2'],"
                      "            'block': ['THREADS'],"
                      "            'args': ['x', 'y', 'min(rows, max(4, sm))', 'eps']}]}");
}

static void test_launches_take_defaults(G_GNUC_UNUSED void **state)
{
    g_autoptr(variant_t) variant =
        load("v.cu", "/* ako\n"
                     "block: 32\n"
                     "chains: true\n"
                     "scratch: {parts: min(rows, 9), done: {bytes: max(4, rows), zeroed: true}}\n"
                     "launches:\n"
                     "  - {kernel: first<T, 2>, grid: ceil_div(rows, 2), args: [x, parts]}\n"
                     "  - {grid: 1, block: 64, shared: 8, cluster: 2, chains: false, args: done}\n"
                     "*/");
    specs_assert_json(
        variant->launch,
        "{'scratch': [{'name': 'parts', 'bytes': 'min(rows, 9)'},"
        "             {'name': 'done', 'bytes': 'max(4, rows)', 'zeroed': true}],"
        " 'steps': [{'kernel': 'first<T, 2>', 'grid': ['ceil_div(rows, 2)'], 'block': ['32'],"
        "            'chains': true, 'args': ['x', 'parts']},"
        "           {'kernel': 'kernel', 'grid': ['1'], 'block': ['64'], 'shared': '8',"
        "            'cluster': ['2'], 'args': ['done']}]}");
}

static void test_lone_scratch_is_named_scratch(G_GNUC_UNUSED void **state)
{
    g_autoptr(variant_t) variant =
        load("v.cu", "/* ako {scratch: 4, grid: 1, block: 1, args: scratch} */");
    specs_assert_json(json_object_get(variant->launch, "scratch"),
                      "[{'name': 'scratch', 'bytes': '4'}]");
}

static const struct {
    const char *from, *to, *place, *reason;
} mistakes[] = {
    {"/* ako\n", "/*\n", ":1:", "no '/* ako' comment"},
    {"eps]\n*/", "eps]\n", ":3:", "must end"},
    {"params", "prams", ":4:", "did you mean 'params'"},
    {"UNROLL", "HIDDEN", ":4:", "upper-case name of 'hidden'"},
    {"UNROLL", "eps", ":4:", "already a scalar"},
    {"UNROLL", "T", ":4:", "kept for ako"},
    {"256", "128", ":4:", "listed twice"},
    {"256", "0.5", ":4:", "not a 64-bit integer"},
    {"double", "a;b", ":4:", "neither an integer nor a word"},
    {"[128, 256]", "[]", ":4:", "list from 1"},
    {"x.align", "x.algin", ":5:", "did you mean 'x.align'"},
    {"[hidden", "[!hidden", ":5:", "put quotes"},
    {"4), 2]", "4), 2, 1, 1]", ":6:", "the limit is 3"},
    {"block: THREADS", "block: THREAD", ":7:", "did you mean 'THREADS'"},
    {"block: THREADS", "block: ACCUMULATOR", ":7:", "a param with words"},
    {"block: THREADS", "grid: 1", ":7:", "duplicate key 'grid'"},
    {"block: THREADS\n", "", ":4:", "'block' is missing"},
    {"block:", "flags: -I.\nblock:", ":7:", "under 'include'"},
    {"block:", "flags: -DA -DB\nblock:", ":7:", "one by one"},
    {"block:", "include: gone\nblock:", ":7:", "is not one"},
    {"block:", "kernel: k(); int x\nblock:", ":7:", "template-id"},
    {"block:", "scratch: {x: 4}\nblock:", ":7:", "already an input"},
    {"block:", "tensor_maps: {t: {of: z, box: 8}}\nblock:", ":7:", "neither a tensor nor"},
    {"block:", "tensor_maps: {t: {of: x, box: 8}}\nblock:", ":7:", "as many sides"},
    {"block:", "tensor_maps: {x: {of: x, box: 8}}\nblock:", ":7:", "already an input"},
    {"block:", "scratch: 4\ntensor_maps: {t: {of: scratch, box: 8}}\nblock:", ":8:",
     "needs 'sizes'"},
    {"block:", "library: blas\nblock:", ":7:", "there is cublaslt_matmul"},
    {"eps]", "esp]", ":8:", "did you mean 'eps'"},
    {"eps]", "eps * 2]", ":8:", "is a scalar"},
};

static void assert_refused(const char *name, const char *text, const char *place,
                           const char *reason)
{
    ako_error err;
    sandbox_write(name, text);
    g_autoptr(variant_t) variant = variant_load(features, sandbox_path(name), &err);
    assert_holds(variant ? "it was accepted" : err.message, reason);
    assert_holds(err.message, place);
}

static void test_mistakes_name_line_and_cure(G_GNUC_UNUSED void **state)
{
    for (size_t i = 0; i < G_N_ELEMENTS(mistakes); i++) {
        g_autofree char *text = specs_edit(source, mistakes[i].from, mistakes[i].to);
        assert_refused("v.cu", text, mistakes[i].place, mistakes[i].reason);
    }
    assert_refused("reference.cu", source, "reference.cu", "rename");
}

static void test_space_is_limited(G_GNUC_UNUSED void **state)
{
    g_autoptr(GString) text = g_string_new("/* ako {grid: 1, block: 1, args: [], params: {");
    for (int i = 0; i < 12; i++)
        g_string_append_printf(text, "P%d: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9], ", i);
    g_autoptr(variant_t) variant = load("v.cu", g_string_append(text, "LAST: 1}} */")->str);
    assert_int_equal(variant_candidate_count(variant), MAX_CANDIDATES);
    g_string_replace(text, "LAST: 1", "LAST: [1, 2]", 1);
    assert_refused("v.cu", text->str, "v.cu:1:", "10^12");
}

/* Whether writing this file changes the hash of a/v.cu. */
static bool changes_hash(const char *text, const char *name, const char *content)
{
    g_autoptr(variant_t) before = load("a/v.cu", text);
    sandbox_write(name, content);
    g_autoptr(variant_t) after = load("a/v.cu", text);
    return !g_str_equal(before->hash, after->hash);
}

static void test_hash_covers_headers(G_GNUC_UNUSED void **state)
{
    const char *text =
        "/* ako {grid: 1, block: 1, args: [], include: ../lib, flags: -DF=<f.h>} */\n"
        "#include <cuda_fp16.h>\n  #  include \"near.h\"\n"
        "#define LATER \"later.h\"\n#include LATER\n";
    sandbox_write("lib/unused.h", "");
    assert_true(changes_hash(text, "a/near.h", "#include <sub/far.h>\n"));
    assert_true(changes_hash(text, "lib/sub/far.h", "#include \"cycle.h\"\n"));
    assert_true(changes_hash(text, "lib/sub/cycle.h", "#include \"../sub/far.h\" // caf\xe9\n"));
    assert_true(changes_hash(text, "lib/sub/cycle.h", "#include \"../sub/far.h\"\n"));
    assert_true(changes_hash(text, "a/later.h", "1"));
    assert_true(changes_hash(text, "lib/f.h", "1"));
    assert_false(changes_hash(text, "a/near.h", "\xEF\xBB\xBF#include <sub/far.h>\r\n"));
    assert_false(changes_hash(text, "lib/unused.h", "1"));
}

static void test_hash_ignores_place_and_line_ends(G_GNUC_UNUSED void **state)
{
    g_autoptr(GString) saved = g_string_new(source);
    g_string_replace(saved, "\n", "\r\n", 0);
    g_autoptr(variant_t) clean = load("a/v.cu", source);
    g_autoptr(variant_t) other = load("b/w.cu", g_string_prepend(saved, "\xEF\xBB\xBF")->str);
    assert_string_equal(other->hash, clean->hash);
    assert_string_equal(other->source, source);
}

static const struct variant *variant_at(const struct spec *spec, guint index)
{
    assert_true(index < spec->variants->len);
    return spec->variants->pdata[index];
}

static void test_spec_lists_files_folders_and_entries(G_GNUC_UNUSED void **state)
{
    g_autofree char *text =
        g_strconcat(spec_text,
                    "variants:\n  - more\n  - z.cu\n  - more/a.cu\n"
                    "  - {name: theirs, source: lib/k.cuh, grid: 1, block: 32, args: [x]}\n",
                    NULL);
    sandbox_write("z.cu", source);
    sandbox_write("more/a.cu", source);
    sandbox_write("more/._a.cu", "\xff");
    sandbox_write("lib/k.cuh", "__global__ void kernel(float *) {}");
    g_autoptr(spec_t) spec = specs_load(text);
    assert_int_equal(spec->variants->len, 3);
    assert_string_equal(variant_at(spec, 0)->name, "a");
    assert_string_equal(variant_at(spec, 1)->name, "theirs");
    assert_true(variant_at(spec, 1)->is_inline && !variant_at(spec, 2)->is_inline);

    g_autofree char *wider = specs_edit(text, "block: 32", "block: 64");
    g_autoptr(spec_t) changed = specs_load(wider);
    assert_string_not_equal(variant_at(changed, 1)->hash, variant_at(spec, 1)->hash);

    g_autoptr(spec_t) replaced = spec_load(spec->path, WORDS(sandbox_path("z.cu")), NULL);
    assert_int_equal(replaced->variants->len, 1);

    g_autofree char *clash = specs_edit(text, "theirs", "z");
    specs_assert_refused(clash, "op.yaml:30:", "two variants are named 'z'");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        sandbox_test(test_header_is_read),
        sandbox_test(test_launches_take_defaults),
        sandbox_test(test_lone_scratch_is_named_scratch),
        sandbox_test(test_mistakes_name_line_and_cure),
        sandbox_test(test_space_is_limited),
        sandbox_test(test_hash_covers_headers),
        sandbox_test(test_hash_ignores_place_and_line_ends),
        sandbox_test(test_spec_lists_files_folders_and_entries),
    };
    spec_text = text_read("tests/specs/features.yaml", 1, NULL);
    source = text_read("tests/specs/features.cu", 1, NULL);
    features = spec_load("tests/specs/features.yaml", NULL, NULL);
    return features ? cmocka_run_group_tests(tests, NULL, NULL) : 1;
}
