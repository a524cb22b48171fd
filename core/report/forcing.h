/* What it would cost to use one candidate at every shape. */
#pragma once
#include <glib.h>
#include <jansson.h>

/* The figures are the candidate's time over the winner's, across the shapes at which it passed and
 * was timed. Nothing is estimated for the others. */
struct forcing {
    const json_t *candidate; /* borrowed from the entries */
    int shapes, wins;
    double median, geometric_mean, worst;
};

/* One for each candidate that was timed: those timed at most shapes first, then the cheapest. */
GArray *forcing_costs(const json_t *entries);
