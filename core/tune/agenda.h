/* The cases of one run, and what a cache already holds for each. */
#pragma once
#include "cache/cache.h"
#include "tune/tune.h"

/* Each list is NULL-terminated, or NULL for the default. */
struct agenda_request {
    const char *op;
    char *const *dtypes;        /* each may be a list with commas; by default all of the op's */
    char *const *shapes;        /* as --shape takes them */
    char *const *shape_sets;    /* by default `default`, made small for the CPU device */
    char *const *variant_paths; /* replace the spec's variants */
    bool chained;
    char *const *input_paths;  /* real inputs, beside the spec's; their shapes are the default */
    const json_t *only_inputs; /* entries that replace the spec's real inputs, or NULL */
};

struct agenda_item {
    struct tune_case tuned;
    GStrv variant_paths, input_paths;
    bool chained;
    /* Set by agenda_consult. */
    json_t *key;
    json_t *stored;  /* the cache's entry for the key, or NULL */
    bool is_served;  /* that entry covers what is asked, whatever its standing */
    bool is_current; /* it needs no tuning */
};

struct agenda {
    GPtrArray *items;
    GPtrArray *specs, *variants; /* what the items point to */
};

struct agenda *agenda_new(void);
void agenda_free(struct agenda *agenda);
typedef struct agenda agenda_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(agenda_t, agenda_free)

/* Loads the op, and adds an item for each dtype and shape. */
bool agenda_add(struct agenda *agenda, const struct agenda_request *request, bool emulated,
                ako_error *err);
/* Joins items that share a key, and looks each up. `compiler` is its version, or NULL not to compare it. */
bool agenda_consult(struct agenda *agenda, const struct cache *cache,
                    const struct device_info *device, const char *compiler,
                    const struct tune_options *options, ako_error *err);

/* The variant with this hash: among those that compete, in the file `path` (may be NULL), or among
 * the spec's own when --variant has replaced them. NULL if it has changed. */
const struct variant *agenda_find_variant(struct agenda *agenda, const struct agenda_item *item,
                                          const char *hash, const char *path);

/* Notes in a result's origin where its spec and variant files are, as seen from the cache. */
void agenda_note_paths(const struct agenda_item *item, const struct cache *cache, json_t *result);
bool agenda_rejects_former_winner(const struct agenda_item *item, const json_t *candidate);
/* Why a tune with this entry fails (a static phrase), or NULL if it does not. */
const char *agenda_failure(const struct agenda_item *item, const json_t *entry);
