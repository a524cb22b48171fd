/* The pieces of the HTML report, which page.html holds. */
#pragma once
#include <glib.h>

/* Appends the piece that follows the line "<!-- name -->", with $0 to $9 replaced by the arguments,
 * escaped. `kinds` has a letter for each: s for a string, i for an int, f for a double. */
void markup_add(GString *out, const char *name, const char *kinds, ...);
