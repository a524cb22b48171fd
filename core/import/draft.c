/* The parts of an import that are alike for every benchmark. */
#include "cache/entry.h"
#include "import/import.h"
#include "spec/text.h"

enum { SMALL_SIZE = 7, LARGEST_SMALL_SIZE = 4096 };

draft draft_new(void)
{
    return (draft){json_object(), json_object(), json_object(), NULL, json_array(), json_array()};
}

void draft_clear(draft *self)
{
    json_decref(self->spec);
    json_decref(self->sizes);
    json_decref(self->comments);
    json_decref(self->assumed);
    json_decref(self->lacking);
    g_free(self->source);
}

void draft_note(json_t *notes, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    g_autofree char *text = g_strdup_vprintf(format, values), *plain = import_plain(text);
    va_end(values);
    json_array_append_new(notes, json_string(plain));
}

/* `scope` is an object, whose values are the axes' sizes or else count as 0. */
static bool resolve(const void *scope, const char *name, struct expr_name *found, ako_error *err)
{
    const json_t *size = json_object_get(scope, name);
    *found = (struct expr_name){EXPR_CONSTANT, json_integer_value(size)};
    return size || fail(err, AKO_BAD_INPUT, "unknown name");
}

bool draft_takes_expression(const draft *self, const char *text)
{
    struct expr *expr = expr_parse(text, resolve, entry_get(self->spec, "axes"), NULL);
    expr_free(expr);
    return expr != NULL;
}

static bool is_allowed(const draft *self, const json_t *shape)
{
    const json_t *conditions = entry_get(self->spec, "requires");
    int64_t holds = 1;
    for (size_t i = 0; holds && i < json_array_size(conditions); i++) {
        struct expr *expr =
            expr_parse(json_string_value(json_array_get(conditions, i)), resolve, shape, NULL);
        if (!expr || !expr_eval(expr, NULL, NULL, &holds, NULL))
            holds = 0;
        expr_free(expr);
    }
    return holds;
}

/* Every axis that is not fixed at the least size, from SMALL_SIZE up, that the op takes. */
static json_t *small_shape(const draft *self)
{
    for (int size = SMALL_SIZE; size <= LARGEST_SMALL_SIZE; size++) {
        json_auto_t *shape = json_object();
        const char *axis;
        json_t *unused;
        json_object_foreach(entry_get(self->spec, "axes"), axis, unused)
        {
            json_object_set_new(shape, axis, json_integer(size));
        }
        json_object_update_existing(shape, self->sizes);
        if (is_allowed(self, shape))
            return json_incref(shape);
    }
    return NULL;
}

/* Paths inside the spec's folder are written from there. */
static json_t *real_entry(const json_t *item, json_t *shape, const char *folder)
{
    g_autofree char *prefix = g_strconcat(folder, "/", NULL);
    json_t *tensors = json_deep_copy(entry_get(item, "tensors")), *source;
    const char *input;
    json_object_foreach(tensors, input, source)
    {
        const char *path = entry_text(source, "file");
        if (g_str_has_prefix(path, prefix))
            json_object_set_new(source, "file", json_string(path + strlen(prefix)));
    }
    return json_pack("{ss sO so sO}", "name", entry_text(item, "name"), "shape", shape, "tensors",
                     tensors, "scalars", entry_get(item, "scalars"));
}

static void add_cases(draft *self, const json_t *cases, const char *folder, json_t *shapes,
                      json_t *real)
{
    json_auto_t *seen = json_object();
    const char *missing = NULL;
    int unread = 0, empty = 0;
    for (size_t i = 0; i < json_array_size(cases); i++) {
        const json_t *item = json_array_get(cases, i);
        json_auto_t *shape = import_shape(entry_get(self->spec, "axes"), self->sizes, item);
        g_autofree char *text = spec_shape_text(shape);
        empty += !shape;
        if (shape && !json_object_get(seen, text))
            json_array_append(shapes, shape);
        json_object_set_new(seen, text, json_true());
        if (entry_get(item, "missing") && !unread++)
            missing = entry_text(item, "missing");
        if (shape && !entry_get(item, "missing") && json_object_size(entry_get(item, "tensors")))
            json_array_append_new(real, real_entry(item, shape, folder));
    }
    if (empty)
        draft_note(self->assumed, "%d workloads are left out: an axis of each is 0, or has no size",
                   empty);
    if (unread)
        draft_note(self->assumed,
                   "%d workloads name files that are not here, such as %s, so those inputs are "
                   "drawn. To use them, fetch the files and import again",
                   unread, missing);
}

void draft_finish(draft *self, const json_t *cases, const char *folder)
{
    json_auto_t *shapes = json_array(), *real = json_array(), *small = small_shape(self);
    json_t *sets = json_object();
    add_cases(self, cases, folder, shapes, real);
    if (!json_array_size(shapes)) {
        json_array_append(shapes, small);
        draft_note(self->assumed, "no workload gives a shape; put yours under 'shapes'");
    }
    if (json_array_size(shapes))
        json_object_set(sets, "default", shapes);
    if (small)
        json_object_set_new(sets, "cpu", json_pack("[O]", small));
    json_object_set_new(entry_get(self->spec, "reference"), "python",
                        json_sprintf("%s.py", entry_text(self->spec, "op")));
    json_object_set_new(self->spec, "shapes", sets);
    json_object_set(self->spec, "real_inputs", real);
}

static void append_names(GString *text, const json_t *names)
{
    /* Those of Python's keywords that are not C++'s too. */
    const char *const *keywords =
        WORDS("as", "assert", "async", "await", "def", "del", "elif", "except", "finally", "from",
              "global", "import", "in", "is", "lambda", "nonlocal", "pass", "raise", "with",
              "yield", "None", "True", "False");
    for (size_t i = 0; i < json_array_size(names); i++) {
        const char *name = json_string_value(json_array_get(names, i));
        g_string_append_printf(text, "%s%s%s", i ? ", " : "", name,
                               g_strv_contains(keywords, name) ? "_" : "");
    }
}

char *draft_python(const draft *self)
{
    if (self->source)
        return g_strconcat(self->source, g_str_has_suffix(self->source, "\n") ? "" : "\n", NULL);
    json_auto_t *outputs = json_array();
    const char *name;
    json_t *unused;
    json_object_foreach(entry_get(self->spec, "outputs"), name, unused)
    {
        json_array_append_new(outputs, json_string(name));
    }
    GString *text = g_string_new("import torch\n\n\ndef run(");
    append_names(text, entry_get(self->spec, "reference.args"));
    g_string_append(text,
                    "):\n    raise NotImplementedError(\"write the op's maths here, and return: ");
    append_names(text, outputs);
    g_string_append(text, "\")\n");
    return g_string_free(text, false);
}
