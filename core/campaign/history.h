/* An archive as text, for people and for the next round. Each result is the caller's to g_free. */
#pragma once
#include "campaign/archive.h"

/* The rounds, the traps that were met, lessons and dead ends. `self` may be NULL. */
char *history_markdown(const archive *self);
/* A section of the HTML report. */
char *history_html(const archive *self);
/* {"title", "best", "rounds": [verdict]}, which the caller owns. */
json_t *history_json(const archive *self);
/* Writes BEST, ARCHIVE.md and report.html. */
bool history_publish(const archive *self, ako_error *err);

/* The start of what stands under a heading of an agent's notes, or "". */
char *history_section(const char *notes, const char *heading);
