#include "check/lean.h"
#include <math.h>

/* Of the budget. The roundings that a function of one 16-bit value may take lean by a little. */
static const double LEAN_SHARE = 0.04;

void leans_add(struct leans *leans, const struct findings *findings)
{
    leans->draws++;
    for (int i = 0; i < MAX_TENSORS; i++) {
        const struct tally *tally = &findings->tallies[i];
        double sums[] = {tally->lean_outward, tally->lean_upward},
               count = (double)tally->lean_count;
        for (int direction = 0; count > 0 && direction < 2; direction++) {
            struct lean *lean = &leans->of[i][direction];
            lean->sum += sums[direction] / count;
            if (fabs(sums[direction]) > tally->lean_allowed + LEAN_SHARE * count)
                lean->draws[sums[direction] > 0]++;
        }
    }
}

static bool may_hold(const struct leans *leans, const struct lean *lean, int draws)
{
    return leans->draws - lean->draws[lean->sum > 0] <= draws / 8;
}

bool leans_may_hold(const struct leans *leans, int draws)
{
    for (int i = 0; i < MAX_TENSORS; i++)
        if (may_hold(leans, &leans->of[i][0], draws) || may_hold(leans, &leans->of[i][1], draws))
            return true;
    return false;
}

char *leans_describe(const struct leans *leans, const struct leans *again,
                     const struct signature *signature)
{
    static const char *const words[2][2] = {{"towards zero", "away from zero"}, {"down", "up"}};
    for (int i = 0; i < signature->tensor_count; i++)
        for (int direction = 0; direction < 2; direction++) {
            const struct lean *lean = &leans->of[i][direction];
            int sign = lean->sum > 0;
            if (may_hold(leans, lean, leans->draws) &&
                2 * again->of[i][direction].draws[sign] >= again->draws)
                return g_strdup_printf(
                    "the errors of %s lean %s, by %.0f%% of the budget in %d of %d draws,",
                    signature->tensors[i].name, words[direction][sign],
                    100 * fabs(lean->sum) / leans->draws, lean->draws[sign], leans->draws);
        }
    return NULL;
}
