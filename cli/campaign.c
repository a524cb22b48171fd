/* ako campaign */
#include "campaign/campaign.h"
#include "cache/entry.h"
#include "campaign/guide.h"
#include "campaign/history.h"
#include "cli/archived.h"
#include "spec/text.h"
#include <stdio.h>

static bool check_options(const struct campaign_options *options, ako_error *err)
{
    if (!options->agent || !*options->agent)
        return fail(err, AKO_BAD_INPUT, "name the coding agent's command with --agent 'COMMAND'");
    if (options->rounds < 1 || options->rounds > MAX_ROUNDS_OF_CAMPAIGN)
        return fail(err, AKO_BAD_INPUT, "--rounds takes 1 to %d", MAX_ROUNDS_OF_CAMPAIGN);
    if (options->side_by_side < 1 || options->side_by_side > MAX_SIDE_BY_SIDE)
        return fail(err, AKO_BAD_INPUT, "--side-by-side takes 1 to %d", MAX_SIDE_BY_SIDE);
    return (options->limit_s > 0 && options->limit_s < 1e9) ||
           fail(err, AKO_BAD_INPUT, "--time-limit takes a number of seconds above 0");
}

/* Flags that are left out take the archive's values; those that are given must agree with it. */
static bool check_same_terms(const run *self, const archive *history, ako_error *err)
{
    g_auto(charter) asked = {0};
    if (!charter_draft(&asked, self->agenda, &self->options, err))
        return false;
    const struct {
        const char *key;
        bool is_given;
    } terms[] = {{"cases", self->dtypes || self->shapes || self->shape_sets},
                 {"timing", self->timing != NULL},
                 {"deterministic", self->deterministic}};
    const char *other = self->variant_paths && !json_equal(asked.baseline, history->frozen.baseline)
                            ? "baseline"
                            : NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(terms); i++)
        if (terms[i].is_given && !json_equal(entry_get(asked.terms, terms[i].key),
                                             entry_get(history->frozen.terms, terms[i].key)))
            other = terms[i].key;
    if (!json_equal(entry_get(asked.terms, "emulated"),
                    entry_get(history->frozen.terms, "emulated")))
        return fail(
            err, AKO_BAD_INPUT,
            "%s holds a campaign on %s; use that --device, or name a new folder with --archive",
            history->root, entry_text(history->frozen.terms, "model"));
    return !other ||
           fail(err, AKO_BAD_INPUT,
                "the flags differ from %s in its %s, which a campaign freezes; leave them "
                "out, or name a new folder with --archive",
                history->root, other);
}

static archive *open_or_found(const run *self, const char *root, const struct venue *venue,
                              ako_error *err)
{
    g_auto(charter) frozen = {0};
    if (!archive_exists(root) && !(charter_draft(&frozen, self->agenda, &self->options, err) &&
                                   campaign_found(root, &frozen, venue, err)))
        return NULL;
    g_autoptr(archive) history = archived_open(self, root, true, err);
    return history && check_same_terms(self, history, err) ? g_steal_pointer(&history) : NULL;
}

static void show(const run *self, const archive *history)
{
    json_auto_t *summary = history_json(history);
    g_autofree char *text = history_markdown(history);
    if (self->json)
        cli_print_json(summary);
    else
        fputs(text, stdout);
    fflush(stdout);
    fprintf(stderr,
            "Archive and report.html: %s\nA larger --rounds goes on; 'ako tune --archive' takes "
            "the variants.\n",
            history->root);
}

static bool campaign(run *self, const char *archive_path, const struct campaign_options *options,
                     int reverted, ako_error *err)
{
    g_autofree char *root = NULL;
    if ((!reverted && !check_options(options, err)) ||
        !archived_load(self, archive_path, &root, err))
        return false;
    g_autoptr(archive) history = reverted ? archived_open(self, root, true, err)
                                          : open_or_found(self, root, &options->venue, err);
    if (!history ||
        !(reverted ? guide_revert(history, reverted, err) : campaign_run(history, options, err)) ||
        !history_publish(history, err))
        return false;
    show(self, history);
    return true;
}

int command_campaign(int argc, char **argv)
{
    g_auto(run) self = {.usage = "OP", .without = WORDS("inputs", "cache", "seed")};
    g_autofree char *agent = NULL, *planner = NULL, *archive_path = NULL;
    g_auto(GStrv) launchers = NULL;
    gboolean evolve = false;
    int reverted = 0;
    struct campaign_options options = {.rounds = 1, .side_by_side = 1, .limit_s = 1800};
    const GOptionEntry flags[] = {
        {"agent", 0, 0, G_OPTION_ARG_FILENAME, &agent,
         "Runs in each workspace with your rights; the prompt is on stdin and in $AKO_PROMPT",
         "COMMAND"},
        {"planner", 0, 0, G_OPTION_ARG_FILENAME, &planner,
         "Chooses each round's parent and direction", "COMMAND"},
        {"rounds", 0, 0, G_OPTION_ARG_INT, &options.rounds,
         "Go on until the archive has this many (default: 1)", "N"},
        {"side-by-side", 0, 0, G_OPTION_ARG_INT, &options.side_by_side,
         "Rounds at a time (default: 1)", "N"},
        {"time-limit", 0, 0, G_OPTION_ARG_DOUBLE, &options.limit_s,
         "For each agent (default: 1800)", "SECONDS"},
        {"evolve", 0, 0, G_OPTION_ARG_NONE, &evolve,
         "Let rounds change the skills and prompt, given evidence", NULL},
        {"revert", 0, 0, G_OPTION_ARG_INT, &reverted,
         "Take back that round's change, and run nothing", "ROUND"},
        ARCHIVE_FLAG(&archive_path),
        LAUNCHER_FLAG(&launchers),
        {0},
    };
    ako_error err = {0};
    if (!run_parse(&self, argc, argv,
                   "Runs a coding agent in one workspace after another, judges what it writes, and "
                   "keeps the best.\nThe same command resumes a campaign that was stopped.",
                   flags, &err))
        return cli_fail(&err);
    options.agent = agent;
    options.planner = planner;
    options.evolve = evolve;
    options.venue = archived_venue(&self, launchers);
    return campaign(&self, archive_path, &options, reverted, &err) ? 0 : cli_fail(&err);
}
