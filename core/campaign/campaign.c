/* Rounds run in waves, and are judged between them. So no agent is alive to see the unseen shapes,
 * to disturb the timing, or to change a file between its check and its use. */
#include "base/paths.h"
#include "cache/entry.h"
#include "cache/file.h"
#include "campaign/guide.h"
#include "campaign/history.h"
#include "campaign/round.h"

enum { COMMAND_NOT_RUN = 126, COMMAND_NOT_FOUND = 127 };

bool campaign_found(const char *root, charter *frozen, const struct venue *venue, ako_error *err)
{
    g_autofree char *scratch = paths_home("rounds");
    json_auto_t *nothing = json_object();
    struct venue here = *venue;
    here.scratch = scratch;
    struct hearing hearing = {frozen->baseline, nothing, NULL, judge_fresh_seed(), HEARING_OPENING};
    json_auto_t *judgement = judge_bundle(frozen, &here, &hearing, err);
    if (!judgement)
        return false;
    if (!score_passed(judgement))
        return fail(err, AKO_CHECK_FAILED,
                    "the baseline does not pass; mend it, or name another with --variant: %s",
                    entry_text(judgement, "reason"));
    json_object_set(frozen->terms, "model", entry_get(judgement, "model"));
    return archive_create(root, frozen, err);
}

bool campaign_record(const struct campaign *campaign, const char *kind, int round,
                     const char *reason, json_t *fields)
{
    const char *outcome = entry_text(fields, "outcome");
    g_autofree char *line =
        g_strdup_printf("round %d: %s: %s", round, *outcome ? outcome : kind, reason);
    if (campaign->options->venue.notice)
        campaign->options->venue.notice(round < 0 ? reason : line);
    return archive_record(campaign->history, kind, round, reason, fields, campaign->err) &&
           history_publish(campaign->history, campaign->err);
}

static char *judge_home(const struct campaign *campaign)
{
    return g_build_filename(campaign->work, "judge", NULL);
}

json_t *campaign_judge(const struct campaign *campaign, struct hearing hearing)
{
    g_autofree char *usual = paths_home(""), *home = judge_home(campaign);
    struct venue venue = campaign->options->venue;
    venue.scratch = home;
    hearing.seed = judge_fresh_seed();
    g_setenv("AKO_HOME", home, true);
    json_t *judgement = judge_bundle(&campaign->history->frozen, &venue, &hearing, campaign->err);
    g_setenv("AKO_HOME", usual, true);
    return judgement;
}

static void forget_kernels(const struct campaign *campaign)
{
    g_autofree char *home = judge_home(campaign);
    files_remove(home);
}

bool campaign_run_agents(const struct campaign *campaign, struct round *rounds, int count)
{
    g_autofree struct agent *agents = g_new(struct agent, count);
    for (int i = 0; i < count; i++)
        agents[i] = rounds[i].agent;
    bool ran = agents_run(agents, count, campaign->options->limit_s, campaign->err),
         changed = false;
    forget_kernels(campaign);
    if (!ran || !archive_guard(campaign->history, &changed, campaign->err))
        return false;
    for (int i = 0; i < count; i++) {
        rounds[i].agent = agents[i];
        rounds[i].archive_changed = changed;
    }
    return !changed ||
           campaign_record(campaign, "restore", -1,
                           "the archive was changed during a round, and was put back", NULL);
}

static int count_finished(const archive *history)
{
    int count = 0;
    for (size_t i = 0; i < json_array_size(history->events); i++) {
        const json_t *event = json_array_get(history->events, i);
        count += event_is(event, "verdict") && event_round(event) > 0 &&
                 !g_str_equal(entry_text(event, "outcome"), "interrupted");
    }
    return count;
}

static bool resume(const struct campaign *campaign)
{
    const archive *history = campaign->history;
    forget_kernels(campaign);
    if (!archive_event(history, "verdict", 0) &&
        !campaign_record(campaign, "verdict", 0, "the baseline passed",
                         json_pack("{ss sf sf}", "outcome", "best", "score", 1.0, "noise", 0.0)))
        return false;
    for (int number = 1, last = archive_last_round(history); number <= last; number++) {
        if (archive_event(history, "verdict", number) || !archive_event(history, "start", number))
            continue;
        g_auto(round_t) round = {0};
        round_locate(campaign, &round, number, "round");
        round.was_interrupted = true;
        if (!round_conclude(campaign, &round))
            return false;
    }
    return true;
}

/* A command that cannot be started would use up all the rounds. */
static bool check_started(const struct campaign *campaign, const struct round *round)
{
    int status = round->agent.status;
    const json_t *verdict = archive_event(campaign->history, "verdict", round->number);
    return (status != COMMAND_NOT_RUN && status != COMMAND_NOT_FOUND) ||
           !g_str_equal(entry_text(verdict, "outcome"), "failed") ||
           fail(campaign->err, AKO_BAD_INPUT,
                "the agent's command could not be run; it starts in the workspace, so give a full "
                "path. See %s/rounds/%d/agent.log",
                campaign->history->root, round->number);
}

static bool run_wave(const struct campaign *campaign, int count)
{
    g_autoptr(GArray) wave = g_array_new(false, true, sizeof(struct round));
    g_array_set_clear_func(wave, (GDestroyNotify)round_clear);
    struct round *rounds = (void *)g_array_set_size(wave, count)->data;
    bool goes_on = true;
    for (int i = 0; goes_on && i < count; i++) {
        round_locate(campaign, &rounds[i], archive_last_round(campaign->history) + 1, "round");
        goes_on = round_begin(campaign, &rounds[i], i);
    }
    goes_on = goes_on && campaign_run_agents(campaign, rounds, count);
    for (int i = 0; goes_on && i < count; i++)
        goes_on = round_conclude(campaign, &rounds[i]);
    return goes_on && check_started(campaign, &rounds[0]);
}

static char *work_folder(const archive *history)
{
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, history->root, -1);
    g_autofree char *name = g_strdup_printf("rounds/%.12s", digest), *path = paths_home(name);
    return file_resolve(path);
}

bool campaign_run(archive *history, const struct campaign_options *options, ako_error *err)
{
    g_autofree char *work = work_folder(history), *shim = paths_home("shim");
    json_auto_t *guide = guide_load(err);
    struct campaign campaign = {history, options, guide, work, err};
    /* The CPU device's headers are slow to prepare, so the homes of agents and judge share them. */
    g_setenv("AKO_SHIM_HOME", shim, false);
    bool goes_on = guide && resume(&campaign);
    for (int left; goes_on && (left = options->rounds - count_finished(history)) > 0;)
        goes_on = run_wave(&campaign, MIN(left, options->side_by_side));
    if (goes_on)
        files_remove(work);
    return goes_on;
}
