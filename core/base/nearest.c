#include "base/nearest.h"
#include <ctype.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

static int least(int a, int b)
{
    return a < b ? a : b;
}

static bool same_letter(char a, char b)
{
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* Insertions, deletions, replacements and swaps of neighbours; case is free. */
static int edit_distance(const char *a, int a_length, const char *b, int b_length)
{
    unsigned char cost[NEAREST_MAX_LENGTH + 1][NEAREST_MAX_LENGTH + 1] = {0};
    for (int i = 0; i <= a_length; i++)
        for (int j = 0; j <= b_length; j++) {
            int best = i + j;
            if (i && j)
                best = least(least(cost[i - 1][j], cost[i][j - 1]) + 1,
                             cost[i - 1][j - 1] + !same_letter(a[i - 1], b[j - 1]));
            if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) &&
                same_letter(a[i - 2], b[j - 1]))
                best = least(best, cost[i - 2][j - 2] + 1);
            cost[i][j] = (unsigned char)best;
        }
    return cost[a_length][b_length];
}

void nearest_consider(struct nearest *nearest, const char *name)
{
    int wanted_length = (int)strnlen(nearest->wanted, NEAREST_MAX_LENGTH + 1);
    int length = (int)strnlen(name, NEAREST_MAX_LENGTH + 1);
    if (wanted_length > NEAREST_MAX_LENGTH || length > NEAREST_MAX_LENGTH)
        return;
    int distance = edit_distance(nearest->wanted, wanted_length, name, length);
    int longer = length > wanted_length ? length : wanted_length;
    if (2 * distance > longer || (nearest->hint[0] && distance >= nearest->distance))
        return;
    nearest->distance = distance;
    snprintf(nearest->hint, sizeof nearest->hint, "; did you mean '%.*s'?", NEAREST_MAX_LENGTH,
             name);
}
