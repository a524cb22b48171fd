/* One candidate's run as a script, for a worker that is started under a profiler. */
#include "cache/entry.h"
#include "tune/contest.h"

static char *write_script(const struct contest *contest, const struct candidate *candidate)
{
    json_auto_t *requests = json_pack(
        "[{ss} O {ss s[O] s[O] sb}]", "do", "start", link_case_request(contest->tuner->link), "do",
        "run", "plans", candidate->plan, "records", candidate->record, "screen", true);
    GString *script = g_string_new(NULL);
    for (size_t i = 0; i < json_array_size(requests); i++) {
        g_autofree char *line = json_dumps(json_array_get(requests, i), JSON_COMPACT);
        g_string_append_printf(script, "%s\n", line);
    }
    return g_string_free(script, false);
}

bool tune_script(struct tuner *tuner, const struct tune_case *tuned, tune_script_user *use,
                 void *data, ako_error *err)
{
    /* A candidate that crashed is the very one that a tool is wanted for. */
    json_object_clear(tuner->casualties);
    g_auto(contest_t) contest = {0};
    if (!contest_start(&contest, tuner, tuned, err))
        return false;
    if (contest.candidates->len < 2 && !contest_enter_next(&contest, INT64_MAX))
        return fail(err, AKO_BAD_INPUT, "no candidate is admitted at this shape");
    struct candidate *candidate = contest.candidates->pdata[1];
    if (!contest_build(&contest, candidate) || !contest_take_device(&contest))
        return false;
    if (!candidate_is_ok(candidate))
        return fail(err, AKO_CHECK_FAILED, "%s cannot run: %s", candidate->variant->name,
                    entry_text(candidate->record, "reason"));
    g_autofree char *script = write_script(&contest, candidate);
    return use(script, candidate->plan, data, err);
}
