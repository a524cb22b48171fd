#include "tests/support/specs.h"

char *specs_edit(const char *text, const char *from, const char *to)
{
    assert_holds(text, from);
    GString *edited = g_string_new(text);
    g_string_replace(edited, from, to, 1);
    return g_string_free(edited, false);
}

struct spec *specs_load(const char *text)
{
    ako_error err = {0};
    sandbox_write("op.yaml", text);
    struct spec *spec = spec_load(sandbox_path("op.yaml"), NULL, &err);
    assert_string_equal(spec ? "" : err.message, "");
    return spec;
}

void specs_assert_refused(const char *text, const char *place, const char *reason)
{
    ako_error err = {0};
    sandbox_write("op.yaml", text);
    g_autoptr(spec_t) spec = spec_load(sandbox_path("op.yaml"), NULL, &err);
    assert_holds(spec ? "it was accepted" : err.message, reason);
    assert_holds(err.message, place);
    assert_int_equal(err.status, AKO_BAD_INPUT);
}

void specs_assert_json(const json_t *actual, const char *expected)
{
    g_autofree char *quoted = g_strdelimit(g_strdup(expected), "'", '"');
    json_auto_t *json = json_loads(quoted, 0, NULL);
    assert_non_null(json);
    g_autofree char *ours = json_dumps(actual, JSON_SORT_KEYS);
    g_autofree char *theirs = json_dumps(json, JSON_SORT_KEYS);
    assert_string_equal(ours, theirs);
}
