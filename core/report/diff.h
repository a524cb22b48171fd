/* What changed between two caches. */
#pragma once
#include "cache/cache.h"

/* [{"change": "slower|faster|same|added|removed", "old": entry, "new": entry, "ratio": of new time
 * to old, "noise": the least change that counts}]. An op whose meaning changed is still compared. */
json_t *diff_caches(const struct cache *old, const struct cache *new);
size_t diff_count(const json_t *changes, const char *change);
/* Markdown that fits in a pull request. The caller g_frees it. */
char *diff_markdown(const json_t *changes);
