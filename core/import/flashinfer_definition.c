/* A FlashInfer-Bench Definition as a draft. */
#include "cache/entry.h"
#include "import/flashinfer.h"
#include "spec/reader.h"

/* Returns a part's name in the spec, which the draft owns, or NULL if it is taken. */
static const char *enter(draft *out, const char *key, const json_t *declared, ako_error *err)
{
    g_autofree char *name = import_name(key);
    if (json_object_get(out->comments, name)) {
        error_set(err, AKO_BAD_INPUT, "two parts would both be named '%s'; rename one", name);
        return NULL;
    }
    if (!g_str_equal(name, key))
        draft_note(out->assumed, "'%s' is named '%s', which C++ and ako allow", key, name);
    json_object_set_new(out->comments, name, json_string(entry_text(declared, "description")));
    return json_object_iter_key(json_object_iter_at(out->comments, name));
}

static bool read_axes(const json_t *definition, draft *out, ako_error *err)
{
    const char *key;
    json_t *declared;
    json_object_foreach(entry_get(definition, "axes"), key, declared)
    {
        const char *name = enter(out, key, declared, err);
        bool is_fixed = g_str_equal(entry_text(declared, "type"), "const");
        if (!name)
            return false;
        if (is_fixed ? json_integer_value(entry_get(declared, "value")) < 1
                     : !g_str_equal(entry_text(declared, "type"), "var"))
            return fail(
                err, AKO_BAD_INPUT,
                "the axis '%s' needs \"type\": \"var\", or \"const\" and a \"value\" above 0",
                name);
        json_object_set_new(entry_get(out->spec, "axes"), name,
                            json_string(is_fixed ? "fixed" : "dynamic"));
        if (is_fixed)
            json_object_set(out->sizes, name, entry_get(declared, "value"));
    }
    return true;
}

static bool read_type(const char *name, const json_t *declared, enum dtype *dtype, ako_error *err)
{
    g_autofree char *text = import_plain(entry_text(declared, "dtype"));
    return dtype_parse(text, dtype, err) || fail_within(err, "'%s': ", name);
}

/* T is the first of its possible types among the outputs, and then the inputs. */
static enum dtype main_dtype(const json_t *definition)
{
    const char *key;
    json_t *declared;
    enum dtype dtype;
    for (const char *const *side = WORDS("outputs", "inputs"); *side; side++)
        json_object_foreach(entry_get(definition, *side), key, declared)
        {
            if (dtype_parse(entry_text(declared, "dtype"), &dtype, NULL) &&
                (dtype == DTYPE_BF16 || dtype == DTYPE_FP16))
                return dtype;
        }
    return DTYPE_FP32;
}

static bool read_tensor(const char *name, const json_t *declared, json_t *section, draft *out,
                        ako_error *err)
{
    enum dtype dtype;
    if (!read_type(name, declared, &dtype, err))
        return false;
    json_t *tensor = json_object(), *shape = add_array(tensor, "shape");
    const json_t *axes = entry_get(declared, "shape");
    json_object_set_new(section, name, tensor);
    for (size_t i = 0; i < json_array_size(axes); i++) {
        g_autofree char *axis = import_name(json_string_value(json_array_get(axes, i)) ?: "");
        if (!json_object_get(entry_get(out->spec, "axes"), axis))
            return fail(err, AKO_BAD_INPUT,
                        "the shape of '%s' has '%s', which is not under \"axes\"", name, axis);
        json_array_append_new(shape, json_string(axis));
    }
    if (!json_array_size(shape))
        json_array_append_new(shape, json_integer(1));
    const char *type = dtype_info(dtype)->name;
    if (!g_str_equal(type, entry_text(out->spec, "dtypes")))
        json_object_set_new(tensor, "dtype", json_string(type));
    return true;
}

/* Its default is the first workload's value, and its range covers them all. */
static bool note_values(const char *name, const json_t *cases, json_t *scalar)
{
    json_t *low = NULL, *high = NULL;
    for (size_t i = 0; i < json_array_size(cases); i++) {
        json_t *value = json_object_get(entry_get(json_array_get(cases, i), "scalars"), name);
        if (value && !low)
            json_object_set(scalar, "default", low = high = value);
        low = value && json_number_value(value) < json_number_value(low) ? value : low;
        high = value && json_number_value(value) > json_number_value(high) ? value : high;
    }
    if (low != high)
        json_object_set_new(scalar, "range", json_pack("[OO]", low, high));
    return low != NULL;
}

static bool read_scalar(const char *name, const json_t *declared, const json_t *cases, draft *out,
                        ako_error *err)
{
    bool is_flag = g_str_equal(entry_text(declared, "dtype"), "bool");
    enum dtype dtype = DTYPE_INT32;
    if (!is_flag && !read_type(name, declared, &dtype, err))
        return false;
    bool is_integer = dtype_info(dtype)->is_integer;
    json_t *scalar = json_pack("{ss}", "type",
                               !is_integer            ? "fp32"
                               : dtype == DTYPE_INT64 ? "int64"
                                                      : "int32");
    json_object_set_new(entry_get(out->spec, "scalars"), name, scalar);
    if (note_values(name, cases, scalar))
        return true;
    if (is_integer && !is_flag) {
        draft_note(
            out->lacking,
            "no workload gives the scalar '%s'; add 'default: N' or 'range: [LOW, HIGH]' to it",
            name);
        return true;
    }
    json_object_set_new(scalar, "range",
                        is_flag ? json_pack("[ii]", 0, 1) : json_pack("[fi]", 0.01, 1));
    if (!is_flag)
        draft_note(out->assumed, "'%s' is from 0.01 to 1, since no workload gives it", name);
    return true;
}

static bool read_side(const json_t *definition, const char *side, const json_t *cases, draft *out,
                      ako_error *err)
{
    bool is_input = g_str_equal(side, "inputs");
    const char *key;
    json_t *declared;
    json_object_foreach(entry_get(definition, side), key, declared)
    {
        const char *name = enter(out, key, declared, err);
        bool is_scalar = is_input && !json_is_array(entry_get(declared, "shape"));
        if (!name ||
            !(is_scalar ? read_scalar(name, declared, cases, out, err)
                        : read_tensor(name, declared, entry_get(out->spec, side), out, err)))
            return false;
        if (is_input)
            json_array_append_new(entry_get(out->spec, "reference.args"), json_string(name));
    }
    return true;
}

bool flashinfer_read_problem(const json_t *definition, const json_t *cases, draft *out,
                             ako_error *err)
{
    if (!*entry_text(definition, "name") || !json_is_object(entry_get(definition, "axes")) ||
        !json_is_object(entry_get(definition, "inputs")) ||
        !json_object_size(entry_get(definition, "outputs")))
        return fail(err, AKO_BAD_INPUT,
                    "this is no FlashInfer-Bench definition, which has \"name\", \"axes\", "
                    "\"inputs\" and \"outputs\"");
    g_autofree char *op = import_name(entry_text(definition, "name"));
    g_autofree char *summary = import_plain(entry_text(definition, "description"));
    json_object_update_new(
        out->spec, json_pack("{ss ss ss s{} s[] s{} s{} s{} s{s[]}}", "op", op, "summary", summary,
                             "dtypes", dtype_info(main_dtype(definition))->name, "axes", "requires",
                             "inputs", "scalars", "outputs", "reference", "args"));
    if (*entry_text(definition, "reference"))
        out->source = g_strdup(entry_text(definition, "reference"));
    if (!read_axes(definition, out, err) || !read_side(definition, "inputs", cases, out, err) ||
        !read_side(definition, "outputs", cases, out, err))
        return false;
    flashinfer_infer_domains(definition, cases, out);
    return true;
}
