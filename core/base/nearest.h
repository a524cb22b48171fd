/* Finds the valid name that a misspelt one is closest to. Needs libc alone.
 *
 *   struct nearest nearest = {.wanted = name};
 *   for (each valid name)
 *       nearest_consider(&nearest, valid);
 *   fail(err, AKO_BAD_INPUT, "unknown name '%s'%s", name, nearest.hint);
 */
#pragma once

enum { NEAREST_MAX_LENGTH = 80 };

struct nearest {
    const char *wanted;
    int distance;
    char hint[NEAREST_MAX_LENGTH + 32]; /* "; did you mean 'rows'?", or "" while nothing is close */
};

void nearest_consider(struct nearest *nearest, const char *name);
