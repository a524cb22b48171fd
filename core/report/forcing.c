#include "report/forcing.h"
#include "cache/entry.h"
#include "report/words.h"
#include <math.h>

static int ascending(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

static int most_useful_first(const void *left, const void *right)
{
    const struct forcing *a = left, *b = right;
    return a->shapes != b->shapes ? b->shapes - a->shapes
                                  : ascending(&a->geometric_mean, &b->geometric_mean);
}

/* `timings` is [[entry, candidate], ...], and not empty. */
static struct forcing summarise(const json_t *timings)
{
    int count = (int)json_array_size(timings);
    struct forcing cost = {.shapes = count};
    g_autofree double *ratios = g_new(double, count);
    double logarithms = 0;
    for (int i = 0; i < count; i++) {
        const json_t *entry = json_array_get(json_array_get(timings, i), 0);
        cost.candidate = json_array_get(json_array_get(timings, i), 1);
        cost.wins += cost.candidate == entry_winner(entry);
        ratios[i] = entry_speedup(entry, cost.candidate);
        logarithms += log(ratios[i]);
    }
    qsort(ratios, count, sizeof *ratios, ascending);
    cost.median = (ratios[(count - 1) / 2] + ratios[count / 2]) / 2;
    cost.geometric_mean = exp(logarithms / count);
    cost.worst = ratios[count - 1];
    return cost;
}

GArray *forcing_costs(const json_t *entries)
{
    json_auto_t *timings = json_object();
    json_t *entry, *candidate, *list;
    size_t i, j;
    json_array_foreach(entries, i, entry)
    {
        json_array_foreach(entry_get(entry, "candidates"), j, candidate)
        {
            g_autofree char *name = words_candidate(candidate);
            if (entry_speedup(entry, candidate) > 0)
                json_array_append_new(entry_list(timings, name),
                                      json_pack("[OO]", entry, candidate));
        }
    }
    GArray *costs = g_array_new(false, false, sizeof(struct forcing));
    const char *name;
    json_object_foreach(timings, name, list)
    {
        struct forcing cost = summarise(list);
        g_array_append_val(costs, cost);
    }
    g_array_sort(costs, most_useful_first);
    return costs;
}
