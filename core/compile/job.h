/* What passes between the compiler and a process of its pool.
 *
 * A process first sends the greeting. A job is {"key", "sm", "emulated", "skewed", "source",
 * "kernels", "include_folders", "flags", "headers", "header_hashes"}. The answer is
 * {"record"}, which is in the store by then; {"outcome", "log"} for a candidate that does not
 * compile; or {"error"} when nothing can be compiled or stored. */
#pragma once
#include "compile/compile.h"

/* Differs between builds of ako that would compile a job differently. */
json_t *job_greeting(void);
json_t *job_failure_answer(enum build_outcome outcome, const char *log);
json_t *job_error_answer(const ako_error *err);

/* Paths and sources need not be UTF-8, so each byte travels as the character of that number. */
json_t *job_pack_bytes(const char *bytes);
/* The caller g_frees it. */
char *job_unpack_bytes(const json_t *packed);
json_t *job_pack_list(const GPtrArray *list);
GStrv job_unpack_list(const json_t *packed);
