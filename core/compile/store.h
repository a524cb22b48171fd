/* Compiled kernels under $AKO_HOME/store. A binary is named by the SHA-256 of its bytes. A record,
 * {"binary", "kernels": [{"symbol", "kinds"}]}, is named by a key: the hash of all that went in.
 * Files appear whole or not at all, and any of them can be deleted between runs. */
#pragma once
#include "base/error.h"
#include <glib.h>
#include <jansson.h>

/* The caller owns the record. NULL if it or its binary is missing or damaged. */
json_t *store_find(const char *key);
/* Returns the record, which the caller owns, or NULL with err set. */
json_t *store_add(const char *key, GBytes *binary, json_t *kernels, ako_error *err);
/* Makes `name`, a path within the store, hold these bytes. */
bool store_write(const char *name, const void *bytes, size_t size, ako_error *err);
/* The caller g_frees it. */
char *store_path(const char *name);
