#pragma once
#include <stdbool.h>

struct summary {
    double median;
    double noise; /* the median's standard error, as a share of it */
};

/* Sorts the values, of which there is at least one. Outliers barely move the result. */
struct summary statistics_summarise(double *values, int count);
/* The least relative difference that counts between two medians with these noises. */
double statistics_margin(double noise, double other_noise);
/* Whether `challenger` is faster by more than noise explains, and by enough to matter. */
bool statistics_is_faster(struct summary challenger, struct summary holder);
