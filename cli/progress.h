/* Progress on stderr: a live line on a terminal, and one plain line for each case everywhere. */
#pragma once
#include <glib.h>
#include <stdbool.h>

struct progress {
    int done, total; /* cases */
    char label[256];
    int64_t start_us, case_start_us, drawn_us;
};

void progress_start(struct progress *progress, int total);
void progress_begin_case(struct progress *progress, const char *label);
/* A tune_options.progress, whose listener is a struct progress. */
void progress_update(void *listener, int candidates, double share);
/* Takes `outcome`. */
void progress_end_case(struct progress *progress, char *outcome);
