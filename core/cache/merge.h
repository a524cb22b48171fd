#pragma once
#include "cache/cache.h"

/* Joins the caches at `paths` (NULL-terminated) into `cache`, in one write. Of entries with one key
 * the best is kept: by standing, then one that is not as in `base` (may be NULL), the cache that all
 * started from, then the newer driver and compiler, then the shorter time. So the result does not
 * depend on their order. *changed counts the entries added or replaced. */
bool cache_merge(struct cache *cache, const char *const *paths, const struct cache *base,
                 size_t *changed, ako_error *err);
