#include "measure/statistics.h"
#include <glib.h>
#include <math.h>

/* Runs on other days differ by about this much, however steady each is. */
static const double LEAST_GAIN = 0.01;

static int compare_doubles(const void *a, const void *b)
{
    double left = *(const double *)a, right = *(const double *)b;
    return (left > right) - (left < right);
}

static double median_of(double *values, int count)
{
    qsort(values, count, sizeof *values, compare_doubles);
    return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

struct summary statistics_summarise(double *values, int count)
{
    double median = median_of(values, count);
    g_autofree double *deviations = g_new(double, count);
    for (int i = 0; i < count; i++)
        deviations[i] = fabs(values[i] - median);
    /* For normal samples, sigma is 1.4826 median deviations, and the median's error 1.2533 the mean's. */
    double error = 1.2533 * 1.4826 * median_of(deviations, count) / sqrt(count);
    return (struct summary){median, median > 0 ? error / median : 0};
}

double statistics_margin(double noise, double other_noise)
{
    return fmax(LEAST_GAIN, 3 * hypot(noise, other_noise));
}

bool statistics_is_faster(struct summary challenger, struct summary holder)
{
    double margin = statistics_margin(challenger.noise, holder.noise);
    return challenger.median * (1 + margin) < holder.median;
}
