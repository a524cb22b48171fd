/* What passes between the compiler and a process of its pool.
 *
 * A job is {"key", "sm", "emulated", "source", "kernels", "include_folders", "flags"}. The answer
 * is {"record"}, which is in the store by then; {"log", "unsupported"} for a candidate that does
 * not compile; or {"error"} when nothing can be compiled or stored. */
#pragma once
#include <glib.h>
#include <jansson.h>

/* Paths and sources need not be UTF-8, so each byte travels as the character of that number. */
json_t *job_pack_bytes(const char *bytes);
/* The caller g_frees it. */
char *job_unpack_bytes(const json_t *packed);
json_t *job_pack_list(const GPtrArray *list);
GStrv job_unpack_list(const json_t *packed);
