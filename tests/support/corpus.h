/* Runs `ako check` on the kernels that tests/corpus/cases.ini lists. A section's name holds
 * settings for the environment, an op, and then flags. */
#pragma once
#include <glib.h>
#include <jansson.h>
#include <stdbool.h>

struct corpus_run {
    const char *device;
    int seed;
    bool right_only, verbose;
    /* Against reference.py, for ops with one. A wrong kernel then need only be rejected, for any reason. */
    bool pytorch;
    int checked, mistaken, wrong, escaped; /* counted up */
};

/* `name` in tests/corpus. Exits if it cannot be read. */
GKeyFile *corpus_load(const char *name);
/* The op of a section, as `ako check` takes it. The caller g_frees it. */
char *corpus_spec(const char *section);
/* The candidates of `ako check`, given the section's flags and `more`. Exits if there are none. */
json_t *corpus_candidates(const char *section, const struct corpus_run *run, char **more);
/* Prints each verdict or reason in a section that is not as listed. */
void corpus_check(GKeyFile *cases, const char *section, struct corpus_run *run);
/* A cmocka test for each section, or each that `pattern` matches, in a temporary home. Returns how
 * many failed. */
int corpus_test(const char *device, const char *pattern);
/* For the corpus's programs. Exits on bad usage. */
void corpus_parse_options(const GOptionEntry *entries, int argc, char **argv);
