/* A round's proposal to change the guide. Its evidence is two snapshots from the trajectory, which
 * ako measures again: what the workspace says of them is not believed. */
#include "cache/entry.h"
#include "campaign/guide.h"
#include "campaign/round.h"
#include "campaign/workspace.h"

enum { MAX_CHANGES = 4, MAX_WHY_BYTES = 1000 };

struct proposal {
    const struct campaign *campaign;
    const struct round *round;
    json_t *json, *changes, *before, *after;
    char *evidence;
    ako_error why; /* it is refused */
};

static bool read_change(struct proposal *proposal, const json_t *guide, const char *name)
{
    if (!guide_check_file(name, NULL, &proposal->why))
        return false;
    g_autofree char *path = g_build_filename(proposal->round->workspace, name, NULL), *text = NULL;
    if (g_file_test(path, G_FILE_TEST_EXISTS) &&
        !(text = files_read_one(proposal->round->workspace, name, &proposal->why)))
        return false;
    if (g_strcmp0(text, json_string_value(json_object_get(guide, name))) == 0)
        return fail(&proposal->why, AKO_BAD_INPUT, "%s is as it was", name);
    json_object_set_new(proposal->changes, name, text ? json_string(text) : json_null());
    return guide_check_file(name, text, &proposal->why);
}

static bool read_changes(struct proposal *proposal)
{
    const archive *history = proposal->campaign->history;
    const json_t *files = entry_get(proposal->json, "files");
    size_t count = json_array_size(files), length = strlen(entry_text(proposal->json, "why"));
    if (count < 1 || count > MAX_CHANGES || length < 1 || length > MAX_WHY_BYTES)
        return fail(&proposal->why, AKO_BAD_INPUT,
                    "PROPOSAL.json needs 1 to %d \"files\", and a \"why\" of up to %d bytes",
                    MAX_CHANGES, MAX_WHY_BYTES);
    json_auto_t *guide = guide_evolved(proposal->campaign->guide, history);
    for (size_t i = 0; i < count; i++)
        if (!read_change(proposal, guide, json_string_value(json_array_get(files, i)) ?: ""))
            return false;
    int other = guide_find_overlap(
        history, archive_event(history, "start", proposal->round->number), proposal->changes);
    return !other ||
           fail(&proposal->why, AKO_BAD_INPUT, "round %d changed the same file meanwhile", other);
}

/* What an earlier round found is no evidence from this one. */
static bool is_inherited(const archive *history, const json_t *bundle)
{
    g_autofree char *digest = files_digest(bundle);
    for (size_t i = 0; i < json_array_size(history->events); i++)
        if (g_str_equal(entry_text(json_array_get(history->events, i), "digest"), digest))
            return true;
    return json_equal(bundle, history->frozen.baseline);
}

static bool read_snapshots(struct proposal *proposal)
{
    const char *root = proposal->round->workspace;
    ako_error *why = &proposal->why;
    if (!(proposal->before = workspace_bundle(root, entry_text(proposal->json, "before"), why)) ||
        !(proposal->after = workspace_bundle(root, entry_text(proposal->json, "after"), why)))
        return fail_within(why, "it has no evidence: ");
    if (is_inherited(proposal->campaign->history, proposal->after))
        return fail(why, AKO_BAD_INPUT,
                    "it has no evidence: its second snapshot is not its own work");
    return !json_equal(proposal->before, proposal->after) ||
           fail(why, AKO_BAD_INPUT, "it has no evidence: its two snapshots are the same");
}

/* Sets the evidence, or why there is none. Returns false if nothing could be judged. A snapshot
 * that does not even load, or runs nowhere, shows nothing. */
static bool weigh(struct proposal *proposal)
{
    const struct campaign *campaign = proposal->campaign;
    json_auto_t *before = campaign_judge(campaign, (struct hearing){.variant = proposal->before});
    if (!before)
        return false;
    bool had_fault = !score_passed(before);
    const char *fault = entry_text(before, "trap");
    if (had_fault && !g_regex_match_simple("^(wrong|crashed|timeout|compile_error)$", fault, 0, 0))
        return !fail(&proposal->why, AKO_BAD_INPUT, "its first snapshot is %s, which shows nothing",
                     fault);
    json_auto_t *after = campaign_judge(
        campaign, (struct hearing){proposal->after, had_fault ? NULL : proposal->before,
                                   .scope = HEARING_WITH_UNSEEN});
    if (!after)
        return false;
    g_autofree char *gain = score_words(after);
    if (!score_passed(after))
        error_set(&proposal->why, AKO_BAD_INPUT, "its second snapshot is void: %s",
                  entry_text(after, "reason"));
    else if (had_fault)
        proposal->evidence =
            g_strdup_printf("the first snapshot fails (%s) and the second passes", fault);
    else if (score_is_gain(after))
        proposal->evidence = g_strdup_printf("the second snapshot is %s over the first", gain);
    else
        error_set(&proposal->why, AKO_BAD_INPUT, "its snapshots show no gain beyond noise: %s",
                  gain);
    return true;
}

static bool settle(struct proposal *proposal)
{
    int number = proposal->round->number;
    if (read_changes(proposal) && read_snapshots(proposal) && !weigh(proposal))
        return false;
    if (!proposal->evidence)
        return campaign_record(proposal->campaign, "refuse", number, proposal->why.message, NULL);
    g_autofree char *reason =
        g_strdup_printf("%s (measured: %s)", entry_text(proposal->json, "why"), proposal->evidence);
    return campaign_record(proposal->campaign, "evolve", number, reason,
                           json_pack("{sO}", "changes", proposal->changes));
}

bool round_evolve(const struct campaign *campaign, const struct round *round)
{
    g_autofree char *text = files_read_one(round->workspace, "PROPOSAL.json", NULL);
    if (!text)
        return true;
    struct proposal proposal = {campaign, round, json_loads(text, 0, NULL),
                                .changes = json_object()};
    bool settled = settle(&proposal);
    json_decref(proposal.json);
    json_decref(proposal.changes);
    json_decref(proposal.before);
    json_decref(proposal.after);
    g_free(proposal.evidence);
    return settled;
}
