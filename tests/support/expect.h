/* Assertions on errors, and JSON literals. */
#pragma once
#include "tests/support/sandbox.h"

/* `ok` is a call that takes `err`. */
#define expect_ok(ok, err) ((ok) ? (void)0 : expect_failed((err)->message, __FILE__, __LINE__))
#define expect_error(ok, err, code, words)                                                         \
    do {                                                                                           \
        assert_false(ok);                                                                          \
        if (!strstr((err)->message, words))                                                        \
            expect_failed((err)->message, __FILE__, __LINE__);                                     \
        assert_int_equal((err)->status, code);                                                     \
    } while (0)

static inline void expect_failed(const char *message, const char *file, int line)
{
    print_error("got: %s\n", message);
    _fail(file, line);
}

/* JSON in which ' stands for ". The caller owns it. */
static inline json_t *json_from(const char *text)
{
    g_autofree char *quoted = g_strdelimit(g_strdup(text), "'", '"');
    json_error_t error;
    json_t *json = json_loads(quoted, 0, &error);
    if (!json)
        expect_failed(error.text, text, error.position);
    return json;
}
