/* A spec's text for use in another folder. */
#include "spec/reader.h"

static void remove_key(GString *text, const char *key)
{
    g_autofree char *pattern =
        g_strdup_printf("^[\"']?%s[\"']?[ \\t]*:.*\\n?(?:[ \\t#\\]}-].*\\n?|\\n)*", key);
    g_autoptr(GRegex) block = g_regex_new(pattern, G_REGEX_MULTILINE, 0, NULL);
    g_autofree char *rest = g_regex_replace_literal(block, text->str, -1, 0, "", 0, NULL);
    g_string_assign(text, rest);
}

static void append_json(GString *text, const char *prefix, const json_t *json)
{
    g_autofree char *flow = json_dumps(json, JSON_ENCODE_ANY);
    g_string_append_printf(text, "\n%s%s", prefix, flow);
}

static void append_function(GString *text, const json_t *function)
{
    g_autoptr(GString) source =
        g_string_new(json_string_value(json_object_get(function, "source")));
    g_string_replace(source, "\n", "\n    ", 0);
    append_json(text, "reference:\n  function: ", json_object_get(function, "function"));
    append_json(text, "  args: ", json_object_get(function, "args"));
    g_string_append_printf(text, "\n  python: |2\n    %s\n", source->str);
}

static void append_real_entry(GString *text, const json_t *opened)
{
    json_auto_t *entry = json_deep_copy(opened);
    const char *input;
    json_t *source;
    json_object_del(entry, "dtypes");
    json_object_del(entry, "digest");
    json_object_foreach(json_object_get(entry, "tensors"), input, source)
    {
        json_object_del(source, "extents");
    }
    append_json(text, "  - ", entry);
}

char *spec_portable_text(const struct spec *spec, ako_error *err)
{
    g_autofree char *written = text_read(spec->path, MAX_DOCUMENT_MIB, err);
    if (!written)
        return NULL;
    GString *text = g_string_new(written);
    size_t count = json_array_size(spec->real_inputs);
    remove_key(text, "variants");
    remove_key(text, "real_inputs");
    if (spec->function) {
        remove_key(text, "reference");
        append_function(text, spec->function);
    }
    g_string_append(text, count ? "\nreal_inputs:" : "");
    for (size_t i = 0; i < count; i++)
        append_real_entry(text, json_array_get(spec->real_inputs, i));
    return g_string_free(g_string_append(text, count ? "\n" : ""), false);
}
