#pragma once
#include <stdbool.h>

struct summary {
    double median;
    double noise; /* the median's standard error, as a share of it */
};

/* Sorts the values, of which there is at least one. Outliers barely move the result. */
struct summary statistics_summarise(double *values, int count);
/* Whether `challenger` is faster by more than noise explains, and by enough to matter. */
bool statistics_is_faster(struct summary challenger, struct summary holder);
