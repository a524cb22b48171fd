/* Whether a stored decision still holds. */
#pragma once
#include "cache/cache.h"
#include "spec/spec.h"

enum standing {
    STANDING_CURRENT,
    STANDING_OUTDATED, /* served until retuned: other variants, another driver or toolkit */
    STANDING_INVALID,  /* never served: the meaning, the winner's source or the contract changed */
};

/* A NULL driver or compiler is not compared. A winner that is not among the spec's variants is looked
 * for among the entry's variant files, whose paths start from `cache`'s folder. Unless `why` is
 * NULL, *why gets a static phrase: "the winner's source changed", or "" for a current entry. */
enum standing cache_standing(const struct cache *cache, const json_t *entry,
                             const struct spec *spec, const char *driver, const char *compiler,
                             const char **why);
/* "current", "outdated" or "invalid". */
const char *cache_standing_name(enum standing standing);
/* What an entry holds as origin.variants. */
void cache_variants_hash(const struct spec *spec, char hash[17]);

/* What spec_load takes for an entry's op: a shipped name or an absolute path. The caller g_frees it. */
char *cache_spec_source(const struct cache *cache, const json_t *entry);
/* The absolute path of `variant` among the entry's variant files, or NULL. The caller g_frees it. */
char *cache_variant_file(const struct cache *cache, const json_t *entry, const char *variant);
