/* A temporary folder for one cmocka test, with AKO_HOME inside it, and commands run in it. */
#pragma once
#include <glib.h>
#include <jansson.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>

#include "base/error.h"
#pragma push_macro("fail")
#undef fail
#include <cmocka.h>
#pragma pop_macro("fail")

#define sandbox_test(test) cmocka_unit_test_setup_teardown(test, sandbox_setup, sandbox_teardown)
int sandbox_setup(void **state);
int sandbox_teardown(void **state);

/* Names are relative to the folder. All results are borrowed until the test ends. */
const char *sandbox_path(const char *name);
const char *sandbox_read(const char *name);
json_t *sandbox_read_json(const char *name);
void sandbox_write(const char *name, const char *text);
/* Runs a shell command in the folder, with the built `ako` on PATH and the repository in $ROOT.
 * Asserts the exit status, and returns stdout followed by stderr. */
const char *sandbox_run(int status, const char *command);

#define assert_holds(text, part) sandbox_assert_holds(text, part, true, __FILE__, __LINE__)
#define assert_lacks(text, part) sandbox_assert_holds(text, part, false, __FILE__, __LINE__)
void sandbox_assert_holds(const char *text, const char *part, bool holds, const char *file,
                          int line);
