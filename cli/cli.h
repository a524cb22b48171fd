/* What the commands share. Results go to stdout; progress and errors go to stderr. */
#pragma once
#include "base/error.h"
#include <glib.h>
#include <jansson.h>

/* Each takes the arguments from its own name on, and returns the exit status. */
int command_tune(int argc, char **argv);
int command_check(int argc, char **argv);
int command_explain(int argc, char **argv);
int command_report(int argc, char **argv);
int command_cache(int argc, char **argv);
int command_cache_verify(int argc, char **argv);
int command_list(int argc, char **argv);
int command_new(int argc, char **argv);
int command_spawn(int argc, char **argv);
int command_bench(int argc, char **argv);
int command_profile(int argc, char **argv);
int command_campaign(int argc, char **argv);
int command_doctor(int argc, char **argv);
int command_internal_device(int argc, char **argv);
int command_import(int argc, char **argv);
int command_trace(int argc, char **argv);
int command_export(int argc, char **argv);
int command_internal_catalog(int argc, char **argv);
int command_internal_tuner(int argc, char **argv);
int command_internal_launch(int argc, char **argv);
int command_internal_compile(int argc, char **argv);

/* Prints the error, and returns the exit status for it. */
int cli_fail(const ako_error *err);
/* Takes the flags out of argv, leaving the command's name and at most `max_operands` words. `usage`
 * follows the name in --help, as in "OP", and `summary` stands below it. */
bool cli_parse(int *argc, char ***argv, const char *usage, const char *summary,
               const GOptionEntry *flags, int max_operands, ako_error *err);
/* Writes a new file. Leaves none behind if it fails, and never touches one that was there. */
bool cli_create(const char *path, const char *text, ako_error *err);
void cli_print_json(const json_t *json);
