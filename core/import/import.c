#include "import/import.h"
#include "spec/reader.h"

enum { MAX_FILE_MIB = 64 };

static const struct benchmark *const benchmarks[] = {&benchmark_flashinfer};

const struct benchmark *import_benchmark(const char *name, ako_error *err)
{
    const char *names[G_N_ELEMENTS(benchmarks) + 1] = {0};
    for (size_t i = 0; i < G_N_ELEMENTS(benchmarks); i++) {
        if (!name || g_str_equal(name, benchmarks[i]->name))
            return benchmarks[i];
        names[i] = benchmarks[i]->name;
    }
    (void)fail_unknown(err, "benchmark", name, names);
    return NULL;
}

static json_t *parse_object(const char *text, const char *path, int line, ako_error *err)
{
    json_error_t error;
    json_auto_t *json = json_loads(text, JSON_REJECT_DUPLICATES, &error);
    if (json_is_object(json))
        return json_incref(json);
    g_autofree char *why = import_plain(json ? "it is a list" : error.text);
    error_set(err, AKO_BAD_INPUT, "%s:%d: expected one JSON object: %s", path,
              line + (json ? 0 : MAX(error.line, 1) - 1), why);
    return NULL;
}

json_t *import_read_json(const char *path, ako_error *err)
{
    g_autofree char *text = text_read(path, MAX_FILE_MIB, err);
    return text ? parse_object(text, path, 1, err) : NULL;
}

static bool add_case(const struct benchmark *benchmark, const char *text, const char *path,
                     int line, json_t *cases, ako_error *err)
{
    json_auto_t *workload = parse_object(text, path, line, err);
    if (!workload)
        return false;
    json_t *item = benchmark->read_case(workload, path, err);
    if (!item)
        return fail_within(err, "%s:%d: ", path, line);
    json_object_set(item, "workload", workload);
    json_array_append_new(cases, item);
    return json_array_size(cases) <= MAX_SHAPES ||
           fail(err, AKO_BAD_INPUT, "%s: too many workloads; the limit is %d", path, MAX_SHAPES);
}

json_t *import_read_cases(const struct benchmark *benchmark, const char *path, ako_error *err)
{
    g_autofree char *text = text_read(path, MAX_FILE_MIB, err);
    json_auto_t *cases = json_array();
    if (!text)
        return NULL;
    char *rest = text;
    for (int line = 1; rest; line++) {
        char *one = g_strstrip(strsep(&rest, "\n"));
        if (*one && !add_case(benchmark, one, path, line, cases, err))
            return NULL;
    }
    if (json_array_size(cases))
        return json_incref(cases);
    error_set(err, AKO_BAD_INPUT, "%s holds no workload", path);
    return NULL;
}

char *import_name(const char *text)
{
    GString *name = g_string_new(text);
    g_strcanon(name->str, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS, '_');
    if (!text_is_identifier(name->str) || names_is_reserved(name->str))
        g_string_prepend(name, "n_");
    if (name->len > MAX_NAME_LENGTH) {
        g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1);
        g_string_append_printf(g_string_truncate(name, MAX_NAME_LENGTH - 7), "_%.6s", hash);
    }
    return g_string_free(name, false);
}

json_t *import_shape(const json_t *axes, const json_t *sizes, const json_t *item)
{
    json_auto_t *shape = json_object();
    const char *axis;
    json_t *unused;
    json_object_foreach((json_t *)axes, axis, unused)
    {
        json_t *size = json_object_get(json_object_get(item, "shape"), axis);
        size = size ? size : json_object_get(sizes, axis);
        if (json_integer_value(size) < 1)
            return NULL;
        json_object_set(shape, axis, size);
    }
    return json_incref(shape);
}
