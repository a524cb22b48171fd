/* The HTML report's SVG plots, each of one group of entries, coloured by the winning variant. */
#pragma once
#include <glib.h>
#include <jansson.h>

/* {variant: colour} for the variants that win among `entries`. The caller owns it. */
json_t *plot_colours(const json_t *entries);
int plot_colour(const json_t *colours, const json_t *candidate);
/* What pointing at an entry's mark shows. The caller g_frees it. */
char *plot_tooltip(const json_t *entry);

/* A grid of the shapes. */
void plot_winners(GString *out, const json_t *entries, const json_t *colours);
/* A campaign's scores by round: {"title", "best", "rounds": [{"round", "outcome", "reason", and if
 * it passed "score" and "noise"}]}, in the order in which they were judged. */
void plot_campaign(GString *out, const json_t *campaign);
/* Bandwidth, both speed-ups and the error, each against the bytes moved. */
void plot_figures(GString *out, const json_t *entries, const json_t *colours);
