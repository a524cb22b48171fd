#include "compile/job.h"
#include "compile/headers.h"

enum { MAX_LOG_BYTES = 16384 };

json_t *job_greeting(void)
{
    return json_pack("[ss]", AKO_VERSION, headers_get()->hash);
}

json_t *job_failure_answer(enum build_outcome outcome, const char *log)
{
    g_autofree char *text = g_utf8_make_valid(log, (gssize)MIN(strlen(log), MAX_LOG_BYTES));
    return json_pack("{si ss}", "outcome", outcome, "log", g_strstrip(text));
}

json_t *job_error_answer(const ako_error *err)
{
    return json_pack("{so}", "error", job_pack_bytes(err->message));
}

json_t *job_pack_bytes(const char *bytes)
{
    g_autoptr(GString) text = g_string_sized_new(strlen(bytes));
    for (const char *byte = bytes; *byte; byte++)
        g_string_append_unichar(text, (guchar)*byte);
    return json_stringn(text->str, text->len);
}

char *job_unpack_bytes(const json_t *packed)
{
    GString *bytes = g_string_sized_new(json_string_length(packed));
    for (const char *at = json_string_value(packed); at && *at; at = g_utf8_next_char(at))
        g_string_append_c(bytes, (char)g_utf8_get_char(at));
    return g_string_free(bytes, false);
}

json_t *job_pack_list(const GPtrArray *list)
{
    json_t *packed = json_array();
    for (unsigned i = 0; list && i < list->len && list->pdata[i]; i++)
        json_array_append_new(packed, job_pack_bytes(list->pdata[i]));
    return packed;
}

GStrv job_unpack_list(const json_t *packed)
{
    GStrv list = g_new0(char *, json_array_size(packed) + 1);
    for (size_t i = 0; i < json_array_size(packed); i++)
        list[i] = job_unpack_bytes(json_array_get(packed, i));
    return list;
}
