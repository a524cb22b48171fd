/* CUDA source to a shared object that the CPU device can load, through the host's C++ compiler. */
#pragma once
#include "base/error.h"
#include <glib.h>

/* The arrays end with NULL. `kernels` are C++ names or template-ids, and the i-th gets the symbol
 * "ako_entry_<i>". `flags` are NVRTC's: those that mean something here are translated, and the rest
 * dropped. "-DAKO_TRUSTED" marks ako's own kernels, which are optimised and not instrumented.
 * false means that there is no working compiler. Otherwise *log is the compiler's words, *binary is
 * NULL if the source did not compile, and the caller owns both. */
bool host_compile(const char *source, const char *const *kernels,
                  const char *const *include_folders, const char *const *flags, GBytes **binary,
                  char **log, ako_error *err);

/* "g++ 12.2.0", or NULL without a compiler. The caller g_frees it. */
char *host_compiler_version(void);
/* A hash of all else that goes into a binary: the stand-ins for CUDA's headers, and the flags. */
const char *host_shim_hash(void);
