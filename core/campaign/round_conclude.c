/* A round's verdict. Only the variant is judged; all else in the workspace is kept as a record. */
#include "cache/entry.h"
#include "campaign/history.h"
#include "campaign/round.h"
#include "campaign/workspace.h"

struct ending {
    const struct campaign *campaign;
    const struct round *round;
    int parent;
    json_t *bundle, *judgement; /* either may be NULL */
    const char *outcome, *trap;
    char *reason;
};

/* Takes `reason`. Returns true. */
static bool decide(struct ending *ending, const char *outcome, const char *trap, char *reason)
{
    ending->outcome = outcome;
    ending->trap = trap;
    ending->reason = reason;
    return true;
}

static bool decide_idle(struct ending *ending)
{
    const struct agent *agent = &ending->round->agent;
    if (ending->round->was_interrupted)
        return decide(ending, "interrupted", NULL,
                      g_strdup("the campaign was stopped before any change"));
    if (agent->timed_out)
        return decide(ending, "timeout", "time_limit",
                      g_strdup_printf("the agent had changed nothing when its %g s ran out",
                                      ending->campaign->options->limit_s));
    if (agent->status)
        return decide(
            ending, "failed", NULL,
            g_strdup_printf("the agent ended with status %d and changed nothing", agent->status));
    return decide(ending, "unchanged", NULL, g_strdup("the agent left the variant as it was"));
}

static bool decide_judged(struct ending *ending, int best)
{
    const json_t *judgement = ending->judgement, *gain = entry_get(judgement, "gain"),
                 *unseen = entry_get(gain, "unseen");
    if (!score_passed(judgement))
        return decide(ending, "rejected", entry_text(judgement, "trap"),
                      g_strdup(entry_text(judgement, "reason")));
    g_autofree char *in_all = score_words(gain), *apart = score_words(unseen);
    bool wins = score_is_gain(gain);
    return decide(ending, wins ? "best" : "kept", NULL,
                  g_strdup_printf("%s beyond noise: %s over round %d%s%s%s",
                                  wins ? "a gain" : "no gain", in_all, best, unseen ? " (" : "",
                                  unseen ? apart : "", unseen ? " at unseen shapes)" : ""));
}

/* The best is timed again beside the variant, so no stored figure decides anything. */
static bool judge(struct ending *ending)
{
    const struct campaign *campaign = ending->campaign;
    int best = archive_best(campaign->history);
    json_auto_t *holder = archive_bundle(campaign->history, best, campaign->err);
    if (!holder)
        return false;
    if (json_equal(holder, ending->bundle))
        return decide(ending, "unchanged", NULL,
                      g_strdup_printf("the variant is round %d's", best));
    ending->judgement =
        campaign_judge(campaign, (struct hearing){ending->bundle, .best = best ? holder : NULL,
                                                  .scope = HEARING_WITH_UNSEEN});
    return ending->judgement ? decide_judged(ending, best)
                             : fail_within(campaign->err,
                                           "round %d is still open; run the same command to judge "
                                           "it, or remove %s to drop it: ",
                                           ending->round->number, ending->round->workspace);
}

static bool examine(struct ending *ending)
{
    const struct round *round = ending->round;
    const archive *history = ending->campaign->history;
    ako_error why = {0};
    if (round->was_interrupted && !g_file_test(round->workspace, G_FILE_TEST_EXISTS))
        return decide_idle(ending);
    if (round->archive_changed)
        return decide(ending, "tampered", "tampered",
                      g_strdup("the archive was changed while it ran"));
    if (!workspace_check_frozen(round->workspace, &history->frozen, &why))
        return decide(ending, "tampered", "tampered", g_strdup(why.message));
    ending->bundle = workspace_bundle(round->workspace, "variant", &why);
    if (!ending->bundle)
        return decide(ending, "rejected", "malformed", g_strdup(why.message));
    json_auto_t *parent = archive_bundle(history, ending->parent, ending->campaign->err);
    return parent && (json_equal(parent, ending->bundle) ? decide_idle(ending) : judge(ending));
}

static json_t *gather_files(const struct ending *ending)
{
    g_autofree char *log = agent_read_log(ending->round->log_path),
                    *notes = g_file_test(ending->round->workspace, G_FILE_TEST_IS_SYMLINK)
                                 ? NULL
                                 : files_read_one(ending->round->workspace, "NOTES.md", NULL),
                    *judgement =
                        json_dumps(ending->judgement, JSON_INDENT(2) | JSON_REAL_PRECISION(6));
    return json_pack("{so ss* ss*}", "agent.log", files_text(log), "NOTES.md", notes,
                     "judgement.json", judgement);
}

static json_t *describe(const struct ending *ending, const json_t *files)
{
    /* One who cheats gets no say in later prompts. */
    const char *notes = g_str_equal(ending->outcome, "tampered")
                            ? NULL
                            : json_string_value(json_object_get(files, "NOTES.md"));
    g_autofree char *lessons = history_section(notes ?: "", "Lessons"),
                    *dead_ends = history_section(notes ?: "", "Dead ends"),
                    *digest = ending->bundle ? files_digest(ending->bundle) : NULL;
    return json_pack("{si ss ss* sO* sO* ss* ss* ss*}", "parent", ending->parent, "outcome",
                     ending->outcome, "trap", ending->trap, "score",
                     entry_get(ending->judgement, "score"), "noise",
                     entry_get(ending->judgement, "noise"), "digest", digest, "lessons",
                     *lessons ? lessons : NULL, "dead_ends", *dead_ends ? dead_ends : NULL);
}

/* The verdict comes last: until it is in the ledger, a resumed campaign does all this again. */
static bool record(const struct ending *ending)
{
    const struct campaign *campaign = ending->campaign;
    int number = ending->round->number;
    json_auto_t *files = gather_files(ending);
    bool may_evolve = campaign->options->evolve && !g_str_equal(ending->outcome, "tampered") &&
                      !archive_event(campaign->history, "evolve", number);
    return (!may_evolve || round_evolve(campaign, ending->round)) &&
           archive_store(campaign->history, number, files, ending->bundle, campaign->err) &&
           campaign_record(campaign, "verdict", number, ending->reason, describe(ending, files));
}

bool round_conclude(const struct campaign *campaign, const struct round *round)
{
    const json_t *start = archive_event(campaign->history, "start", round->number);
    struct ending ending = {campaign, round, .parent = (int)entry_number(start, "parent")};
    bool concluded = examine(&ending) && record(&ending);
    if (concluded) {
        files_remove(round->workspace);
        files_remove(round->log_path);
    }
    json_decref(ending.bundle);
    json_decref(ending.judgement);
    g_free(ending.reason);
    return concluded;
}
