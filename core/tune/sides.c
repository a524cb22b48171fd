#include "tune/sides.h"
#include "cache/entry.h"

enum { RACE_ROUNDS = 21, FINALISTS_A_SIDE = 3 };
static const double CLOSE_RATIO = 1.04;

bool sides_has(const char *side, const char *variant)
{
    size_t length = strcspn(side, ".");
    return length == strcspn(variant, ".") && strncmp(side, variant, length) == 0;
}

bool sides_check_size(const struct contest *contest)
{
    int count = 0;
    for (int i = 0; i < contest->space->count; i++) {
        const struct family *family = &contest->space->families[i];
        if (!sides_has(contest->tuned->challenger, family->variant->name))
            continue;
        for (int64_t index = 0; index < family->size && count <= MAX_CHALLENGERS; index++)
            count += space_admits(contest->space, (struct pick){i, index}, NULL);
    }
    return count <= MAX_CHALLENGERS ||
           fail(contest->err, AKO_BAD_INPUT,
                "more than %d candidates are admitted at one shape; narrow `params` or `where`",
                MAX_CHALLENGERS);
}

/* A time from the race comes before any from a heat. */
static int compare_standings(const void *a, const void *b)
{
    const struct candidate *left = *(struct candidate *const *)a,
                           *right = *(struct candidate *const *)b;
    double gap_us = candidate_time_us(left) - candidate_time_us(right);
    return candidate_is_finalist(right) - candidate_is_finalist(left)
               ?: (gap_us > 0) - (gap_us < 0);
}

/* A side's timed candidates, the leader first. */
static GPtrArray *rank_side(const struct contest *contest, const char *side)
{
    GPtrArray *ranked = g_ptr_array_new();
    for (guint i = 0; i < contest->candidates->len; i++) {
        struct candidate *each = contest->candidates->pdata[i];
        if (sides_has(side, each->variant->name) && candidate_time_us(each) > 0)
            g_ptr_array_add(ranked, each);
    }
    g_ptr_array_sort(ranked, compare_standings);
    return ranked;
}

static struct candidate *leader_of(const struct contest *contest, const char *side)
{
    g_autoptr(GPtrArray) ranked = rank_side(contest, side);
    return ranked->len ? ranked->pdata[0] : NULL;
}

/* Those close behind a leader run too, so that a side does not lose by the luck of a heat. */
static GPtrArray *list_leaders(const struct contest *contest)
{
    GPtrArray *leaders = g_ptr_array_new();
    bool has_baseline = leader_of(contest, SIDE_BASELINE) != NULL;
    for (guint i = 0; i < contest->candidates->len; i++) {
        struct candidate *each = contest->candidates->pdata[i];
        g_autoptr(GPtrArray) ranked = rank_side(contest, each->variant->name);
        guint place = 0;
        if (g_ptr_array_find(ranked, each, &place) && place < FINALISTS_A_SIDE &&
            candidate_time_us(each) <= CLOSE_RATIO * candidate_time_us(ranked->pdata[0]) &&
            (each != contest->reference || !has_baseline))
            g_ptr_array_add(leaders, each);
    }
    return leaders;
}

/* A leader that fails in the race makes way for the next of its side. */
bool sides_race(struct contest *contest)
{
    for (bool all_finished = false; !all_finished;) {
        g_autoptr(GPtrArray) leaders = list_leaders(contest);
        if (!contest_run_final(contest, leaders, RACE_ROUNDS, &all_finished))
            return false;
    }
    return true;
}

json_t *sides_finish(struct contest *contest)
{
    for (struct candidate *leader; (leader = leader_of(contest, contest->tuned->challenger));) {
        if (!contest_run(contest, &leader, 1, (struct stages){.full = true}))
            return NULL;
        if (candidate_is_ok(leader) || entry_is_rejected(leader->record))
            break;
        if (!sides_race(contest))
            return NULL;
    }
    json_t *result = contest_result(contest, NULL);
    json_object_set_new(result, "bytes", json_integer(contest->traffic_bytes));
    json_object_set_new(result, "copy_gbps", json_real(contest->tuner->copy_gbps));
    return result;
}
