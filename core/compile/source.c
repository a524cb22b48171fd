#include "compile/source.h"
#include "base/embed.h"
#include <inttypes.h>

EMBED(assertion_source, "core/compile/device/assertion.cuh");
EMBED(kinds_source, "core/compile/device/kinds.cuh");

static const struct {
    enum dtype dtype;
    const char *header, *mention;
} TYPE_HEADERS[] = {
    {DTYPE_FP16, "cuda_fp16.h", "__half"},
    {DTYPE_BF16, "cuda_bf16.h", "bfloat16"},
    {DTYPE_FP8, "cuda_fp8.h", "__nv_fp8"},
};

static void add_type_headers(GString *text, const char *source, const struct signature *signature)
{
    g_string_append(text, "#ifndef " SOURCE_LEAN "\n#include <cuda_fp16.h>\n"
                          "#include <cuda_bf16.h>\n#endif\n");
    for (size_t i = 0; i < G_N_ELEMENTS(TYPE_HEADERS); i++)
        if ((signature && signature->dtype == TYPE_HEADERS[i].dtype) ||
            strstr(source, TYPE_HEADERS[i].mention))
            g_string_append_printf(text, "#include <%s>\n", TYPE_HEADERS[i].header);
}

/* Whether a param may be a switch that the toolkit's headers read. */
static bool sets_library_switch(const json_t *params)
{
    for (void *at = json_object_iter((json_t *)params); at;
         at = json_object_iter_next((json_t *)params, at))
        if (g_regex_match_simple("^(_|NDEBUG$|(CUB|CCCL|CUDA|THRUST|LIBCUDACXX)_)",
                                 json_object_iter_key(at), 0, 0))
            return true;
    return false;
}

static bool is_users_header(const struct variant *variant, const char *name)
{
    for (unsigned i = 0; variant->include_folders && i < variant->include_folders->len; i++) {
        g_autofree char *path = g_build_filename(variant->include_folders->pdata[i], name, NULL);
        if (g_file_test(path, G_FILE_TEST_IS_REGULAR))
            return true;
    }
    return false;
}

/* Matches comments, then one #include: its name, and whether it is large. */
static void *make_include_pattern(G_GNUC_UNUSED void *nothing)
{
    return g_regex_new(
        "\\G(?:\\s++|//[^\\n\\\\]*+\\n|/\\*(?>.*?\\*/))*+#[ \\t]*include[ \\t]*<("
        "((?:cooperative_groups|cub/|cuda/|thrust/)[\\w./]*|limits|utility|array|tuple|functional)"
        "|cuda\\w*\\.h|mma\\.h|type_traits|c?(?:std(?:int|def|io|lib)|math|float|limits|string|"
        "assert)"
        "(?:\\.h)?)>",
        G_REGEX_RAW | G_REGEX_DOTALL, 0, NULL);
}

/* The toolkit's and standard headers that open the source, if one is large; else NULL. They depend
 * on none of ako's names, so they can come first, where all candidates have them in common. */
static char *large_includes(const struct variant *variant, const json_t *params)
{
    static GOnce pattern = G_ONCE_INIT;
    g_autoptr(GString) lines = g_string_new(NULL);
    g_autoptr(GMatchInfo) match = NULL;
    bool has_large = false;
    g_regex_match(g_once(&pattern, make_include_pattern, NULL), variant->source, 0, &match);
    for (; g_match_info_matches(match); g_match_info_next(match, NULL)) {
        g_autofree char *name = g_match_info_fetch(match, 1);
        if (is_users_header(variant, name))
            break;
        has_large |= g_match_info_get_match_count(match) > 2;
        g_string_append_printf(lines, "#include <%s>\n", name);
    }
    return has_large && !sets_library_switch(params) ? g_strdup(lines->str) : NULL;
}

static void add_line_mark(GString *text, const char *path)
{
    g_string_append(text, "#line 1 \"");
    for (const char *c = path; *c; c++)
        if (*c == '"' || *c == '\\' || g_ascii_iscntrl(*c))
            g_string_append_printf(text, "\\%03o", *c);
        else
            g_string_append_c(text, *c);
    g_string_append(text, "\"\n");
}

/* After someone else's code ako's names are macros, which clash with nothing that it declared. */
static void add_macro(GString *text, const char *name, const char *value)
{
    g_string_append_printf(text, "#undef %s\n#define %s %s\n", name, name, value);
}

static char *integer_literal(int64_t value)
{
    return value == INT64_MIN ? g_strdup_printf("(%" PRId64 " - 1)", value + 1)
                              : g_strdup_printf("%" PRId64, value);
}

static void add_constant(GString *text, const char *name, int64_t value, bool as_macro)
{
    g_autofree char *upper = g_ascii_strup(name, -1);
    g_autofree char *literal = integer_literal(value);
    if (as_macro)
        add_macro(text, upper, literal);
    else
        g_string_append_printf(text, "constexpr %s %s = %s;\n",
                               value == (int)value ? "int" : "long long", upper, literal);
}

static void add_axes(GString *text, const struct signature *signature, const struct call *call,
                     bool as_macros)
{
    g_autoptr(GHashTable) words = g_hash_table_new(g_str_hash, g_str_equal);
    for (int i = 0; i < signature->axis_count; i++) {
        const struct axis *axis = &signature->axes[i];
        if (axis->kind == AXIS_FIXED || axis->kind == AXIS_OPTION)
            add_constant(text, axis->name, call->axes[i], as_macros);
        for (size_t choice = 0; choice < json_array_size(axis->choices); choice++) {
            const char *word = json_string_value(json_array_get(axis->choices, choice));
            if (word && g_hash_table_add(words, (char *)word))
                add_constant(text, word, (int64_t)choice, as_macros);
        }
    }
}

static void add_params(GString *text, const json_t *params)
{
    const char *name;
    json_t *value;
    json_object_foreach((json_t *)params, name, value)
    {
        g_autofree char *literal = json_is_string(value) ? g_strdup(json_string_value(value))
                                   : json_is_integer(value)
                                       ? integer_literal(json_integer_value(value))
                                       : json_dumps(value, JSON_ENCODE_ANY);
        add_macro(text, name, literal);
    }
}

static void add_names(GString *text, const json_t *params, const struct signature *signature,
                      const struct call *call, bool as_macros)
{
    add_line_mark(text, "ako's names");
    if (signature && as_macros)
        add_macro(text, "T", dtype_info(signature->dtype)->cuda_type);
    else if (signature)
        g_string_append_printf(text, "using T = %s;\n", dtype_info(signature->dtype)->cuda_type);
    if (signature && call)
        add_axes(text, signature, call, as_macros);
    add_params(text, params);
}

static void add_kinds(GString *text, const struct variant *variant)
{
    json_auto_t *kernels = source_kernels(variant);
    g_string_append(text, "#ifdef __CUDACC_RTC__\n");
    add_line_mark(text, "the variant's 'kernel' key");
    for (size_t i = 0; i < json_array_size(kernels); i++)
        g_string_append_printf(text, "using ako_kinds_%zu = decltype(ako_kinds_of(&%s));\n", i,
                               json_string_value(json_array_get(kernels, i)));
    g_string_append(text, "#endif\n");
}

char *source_assemble(const struct variant *variant, const char *path, const json_t *params,
                      const struct signature *signature, const struct call *call)
{
    g_autofree char *includes = large_includes(variant, params);
    GString *text = g_string_new(includes ? SOURCE_LARGE_MARK : NULL);
    g_string_append(text, assertion_source);
    add_type_headers(text, variant->source, signature);
    if (includes)
        g_string_append_printf(text, "#ifdef __CUDACC_RTC__\n%s#endif\n", includes);
    g_string_append(text, kinds_source);
    if (!variant->is_inline)
        add_names(text, params, signature, call, false);
    add_line_mark(text, path);
    /* Two line ends, because the source's last line may end in a backslash. */
    g_string_append_printf(text, "%s\n\n", variant->source);
    if (variant->is_inline)
        add_names(text, params, signature, call, true);
    add_kinds(text, variant);
    return g_string_free(text, false);
}

json_t *source_kernels(const struct variant *variant)
{
    json_t *kernels = json_array();
    const json_t *steps = json_object_get(variant->launch, "steps");
    for (size_t i = 0; i < json_array_size(steps); i++) {
        const char *kernel = json_string_value(json_object_get(json_array_get(steps, i), "kernel"));
        if (!json_object_get(json_array_get(steps, i), "library"))
            json_array_append_new(kernels, json_string(kernel ? kernel : "kernel"));
    }
    return kernels;
}
