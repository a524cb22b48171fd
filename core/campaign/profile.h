/* One candidate under Nsight Compute or compute-sanitizer. */
#pragma once
#include "tune/tune.h"

#define PROFILE_TOOLS "ncu", "memcheck", "racecheck", "synccheck"

struct profile {
    const char *tool;
    double limit_s;
    char *log; /* the end of all that the tool wrote; the caller g_frees it */
};

/* The tool's program, which the caller g_frees, or NULL with err set. */
char *profile_find_program(const char *tool, ako_error *err);
/* Runs the first candidate that the tuner's options admit. */
bool profile_run(struct tuner *tuner, const struct tune_case *tuned, const char *device,
                 struct profile *profile, ako_error *err);
/* Appends a short summary of a log. Fails with AKO_CHECK_FAILED if a sanitizer found a fault, and
 * with AKO_UNAVAILABLE if the tool could not do its work. */
bool profile_summarise(const char *tool, const char *log, GString *out, ako_error *err);
