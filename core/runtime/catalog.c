#include "runtime/catalog.h"
#include <stdio.h>

bool coverage_read(const struct signature *signature, const json_t *entry,
                   struct coverage *coverage, ako_error *err)
{
    const json_t *serves = json_object_get(entry, "serves");
    struct call call;
    *coverage = (struct coverage){.is_reference = !serves};
    if (!serves)
        return true;
    if (!call_from_json(signature, json_object_get(entry, "shape"), &call, err) ||
        !serves_parse(serves, signature, &coverage->serves, err))
        return false;
    coverage->layout = call_layout_class(signature, &call);
    for (int i = 0; i < signature->axis_count; i++)
        if (coverage->serves.axes[i].low == INT64_MIN)
            coverage->serves.axes[i].low = coverage->serves.axes[i].high = call.axes[i];
    return true;
}

char *catalog_shape_text(const json_t *shape)
{
    char *text = NULL;
    size_t size;
    FILE *stream = open_memstream(&text, &size);
    if (!stream)
        return NULL;
    const char *name, *separator = "";
    const json_t *value;
    json_object_foreach((json_t *)shape, name, value)
    {
        if (json_is_string(value))
            fprintf(stream, "%s%s=%s", separator, name, json_string_value(value));
        else
            fprintf(stream, "%s%s=%lld", separator, name, json_integer_value(value));
        separator = ",";
    }
    fclose(stream);
    return text;
}
