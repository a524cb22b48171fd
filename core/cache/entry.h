/* Reading an entry. What is absent reads as "", 0 or NULL, so no edit of a file can crash a reader. */
#pragma once
#include <glib.h>
#include <jansson.h>
#include <stdbool.h>

/* `path` is member names joined by dots: "key.op". Results are borrowed. */
json_t *entry_get(const json_t *json, const char *path);
const char *entry_text(const json_t *json, const char *path);
double entry_number(const json_t *json, const char *path);
/* The array `name` in the object `lists`, which is made if need be: for sorting things into groups. */
json_t *entry_list(json_t *lists, const char *name);

/* The entry as it would be without libraries. The caller owns this one. */
json_t *entry_own(const json_t *entry);
/* The winner's line among the candidates. */
const json_t *entry_winner(const json_t *entry);
/* The fastest other candidate that passed and was timed. */
const json_t *entry_runner_up(const json_t *entry);
const json_t *entry_reference(const json_t *entry);
/* A candidate's time, or 0 unless it passed and was timed. */
double entry_time_us(const json_t *candidate);
/* Whether a candidate neither passed nor was skipped. */
bool entry_is_rejected(const json_t *candidate);
bool entry_is_emulated(const json_t *entry);
double entry_gbps(const json_t *entry);
/* How many times faster the winner is than `candidate`, or 0 if either was not timed. */
double entry_speedup(const json_t *entry, const json_t *candidate);

/* Text that is the same for equal keys alone. The caller g_frees it. */
char *entry_key_text(const json_t *key);
/* Text for strverscmp, which then puts rows=16 before rows=128. The caller g_frees it. */
char *entry_sort_text(const json_t *key);
/* Puts an array of entries in that order. */
void entry_sort(json_t *entries);
/* An entry as the file holds it, indented and with no final newline. The caller g_frees it. */
char *entry_format(const json_t *entry);
