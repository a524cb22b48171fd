/* What an agent is told of how to work: a set of files, prompt.md and skills/NAME/SKILL.md. It is the
 * only thing that a campaign can evolve. */
#pragma once
#include "campaign/archive.h"

/* The shipped prompt and skills, and the user's from $AKO_HOME/skills. The caller owns it. */
json_t *guide_load(ako_error *err);
/* `base` with an archive's changes that stand. `history` may be NULL. The caller owns it. */
json_t *guide_evolved(const json_t *base, const archive *history);
/* Fails unless the file may be part of a guide. A NULL `text` is a cut. */
bool guide_check_file(const char *name, const char *text, ako_error *err);
/* A Markdown list of the skills. The caller g_frees it. */
char *guide_list_skills(const json_t *guide);
/* The round of a change that stands, was made after `since`, and touches one of `changes`; else 0. */
int guide_find_overlap(const archive *history, const json_t *since, const json_t *changes);
/* Takes back the change that a round made. */
bool guide_revert(archive *history, int round, ako_error *err);

/* `text` with each {name} replaced from `values`, in one pass. The caller g_frees it. */
char *guide_fill(const char *text, const json_t *values);
