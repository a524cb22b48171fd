/* A draft as YAML that people can edit: one line for each axis, tensor and shape, with comments,
 * which libyaml's emitter cannot write. */
#include "import/import.h"
#include "spec/text.h"

static bool is_visible(gunichar letter)
{
    return g_unichar_isgraph(letter) && (letter == ' ' || !g_unichar_isspace(letter));
}

char *import_plain(const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    GString *plain = g_string_new("");
    for (const char *at = valid; *at; at = g_utf8_next_char(at))
        g_string_append_unichar(plain, is_visible(g_utf8_get_char(at)) ? g_utf8_get_char(at) : ' ');
    return g_string_free(plain, false);
}

static void append_text(GString *out, const char *text)
{
    if (text_is_identifier(text) && g_ascii_strcasecmp(text, "null") != 0) {
        g_string_append(out, text);
        return;
    }
    g_string_append_c(out, '"');
    for (const char *at = text; *at; at = g_utf8_next_char(at)) {
        gunichar letter = g_utf8_get_char(at);
        if (letter == '"' || letter == '\\')
            g_string_append_c(out, '\\');
        if (letter == ' ' || is_visible(letter))
            g_string_append_unichar(out, letter);
        else
            g_string_append_printf(out, "\\U%08X", letter);
    }
    g_string_append_c(out, '"');
}

static void append_flow(GString *out, const json_t *value)
{
    const char *key, *comma = "";
    json_t *item;
    if (json_is_string(value)) {
        append_text(out, json_string_value(value));
    } else if (json_is_array(value)) {
        g_string_append_c(out, '[');
        for (size_t i = 0; i < json_array_size(value); i++)
            append_flow(g_string_append(out, i ? ", " : ""), json_array_get(value, i));
        g_string_append_c(out, ']');
    } else if (json_is_object(value)) {
        g_string_append_c(out, '{');
        json_object_foreach((json_t *)value, key, item)
        {
            append_text(g_string_append(out, comma), key);
            append_flow(g_string_append(out, ": "), item);
            comma = ", ";
        }
        g_string_append_c(out, '}');
    } else {
        g_autofree char *number = json_dumps(value, JSON_ENCODE_ANY | JSON_REAL_PRECISION(9));
        g_string_append(out, number);
    }
}

static bool is_list_of_maps(const json_t *value)
{
    return json_is_object(json_array_get(value, 0));
}

static void append_value(GString *out, const json_t *value, const char *indent)
{
    if (!is_list_of_maps(value))
        append_flow(g_string_append_c(out, ' '), value);
    for (size_t i = 0; is_list_of_maps(value) && i < json_array_size(value); i++) {
        g_string_append_printf(out, "\n%s- ", indent);
        append_flow(out, json_array_get(value, i));
    }
}

static void append_section(GString *out, const json_t *section, const json_t *comments)
{
    const char *name;
    json_t *value;
    json_object_foreach((json_t *)section, name, value)
    {
        const char *comment = json_string_value(json_object_get(comments, name));
        g_autofree char *plain = comment && *comment ? import_plain(comment) : NULL;
        if (plain)
            g_string_append_printf(out, "\n  # %s", plain);
        append_text(g_string_append(out, "\n  "), name);
        append_value(g_string_append_c(out, ':'), value, "    ");
    }
}

static void append_notes(GString *out, const char *title, const json_t *notes)
{
    for (size_t i = 0; i < json_array_size(notes); i++)
        g_string_append_printf(out, "# %s: %s.\n", title,
                               json_string_value(json_array_get(notes, i)));
}

char *draft_yaml(const draft *self)
{
    GString *out = g_string_new("");
    const char *key;
    json_t *value;
    append_notes(out, "To add", self->lacking);
    append_notes(out, "Assumed", self->assumed);
    json_object_foreach(self->spec, key, value)
    {
        if (!json_is_string(value) && !json_array_size(value) && !json_object_size(value))
            continue;
        g_string_append_printf(out, "%s:", key);
        if (json_is_object(value))
            append_section(out, value,
                           g_strv_contains(WORDS("reference", "shapes"), key) ? NULL
                                                                              : self->comments);
        else
            append_value(out, value, "  ");
        g_string_append_c(out, '\n');
    }
    return g_string_free(out, false);
}
