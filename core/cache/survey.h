/* The standing of a cache's entries against the specs that they name, each read once. */
#pragma once
#include "cache/standing.h"

typedef struct survey survey;

/* `cache` must outlive the survey. */
survey *survey_new(const struct cache *cache);
void survey_free(survey *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(survey, survey_free)

/* As cache_standing, with no driver or compiler compared. *why lasts as long as the survey. An entry
 * whose spec cannot be read is invalid. */
enum standing survey_standing(survey *self, const json_t *entry, const char **why);
/* The entry's spec with the winner among its variants, if that is still to be had, or NULL if the
 * spec cannot be read. Borrowed. */
const struct spec *survey_spec(survey *self, const json_t *entry);
