/* Reading the JSON of signatures and plans. */
#pragma once
#include "base/error.h"
#include <jansson.h>

/* The string under `key`, or NULL. */
static inline const char *field_text(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

static inline bool field_flag(const json_t *object, const char *key)
{
    return json_is_true(json_object_get(object, key));
}

/* Sets *list to the list under `key`, which is NULL, and so empty, if the key is absent. */
static inline bool field_list(const json_t *object, const char *key, size_t most,
                              const json_t **list, ako_error *err)
{
    *list = json_object_get(object, key);
    if (*list && !json_is_array(*list))
        return fail(err, AKO_BAD_INPUT, "'%s' must be a list", key);
    if (json_array_size(*list) > most)
        return fail(err, AKO_BAD_INPUT, "'%s' has %zu items; the limit is %zu", key,
                    json_array_size(*list), most);
    return true;
}
