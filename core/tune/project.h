/* ako.yaml: the cases that a repository keeps tuned, and the cache that holds them. */
#pragma once
#include "tune/agenda.h"

#define PROJECT_FILE "ako.yaml"

/* Whether the current folder has one. */
bool project_exists(void);
/* Opens the cache at `path`. For NULL it is the one that the current folder's ako.yaml names, or else
 * the one in $AKO_HOME, which "" also stands for. */
struct cache *project_open_cache(const char *path, bool must_exist, ako_error *err);
/* Adds each case that the current folder's ako.yaml lists. */
bool project_add_cases(struct agenda *agenda, bool emulated, ako_error *err);
/* Removes each decision whose op has since changed its meaning and been tuned again for that case. */
bool project_drop_superseded(struct cache *cache, ako_error *err);
