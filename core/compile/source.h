/* The text that is compiled for a candidate. */
#pragma once
#include "spec/variant.h"

/* Without this macro the text includes the headers of all element types; with it, only those that
 * it appears to need. */
#define SOURCE_LEAN "AKO_LEAN"
/* Opens a text that starts with large headers of the toolkit's, which are worth precompiling. */
#define SOURCE_LARGE_MARK "// Large headers come first.\n"
/* With a kernel's index for %u, the variable whose mangled name spells its parameters' kinds. */
#define SOURCE_KINDS_FORMAT "&ako_kinds<ako_kinds_%u>"

/* The arguments are compiler_submit's; messages will name the file `path`. The caller g_frees it. */
char *source_assemble(const struct variant *variant, const char *path, const json_t *params,
                      const struct signature *signature, const struct call *call);
/* Each step's kernel, as written. The caller owns the array. */
json_t *source_kernels(const struct variant *variant);
