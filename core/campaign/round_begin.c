/* A round's parent, workspace and prompt. */
#include "base/embed.h"
#include "base/paths.h"
#include "cache/entry.h"
#include "campaign/guide.h"
#include "campaign/history.h"
#include "campaign/round.h"
#include "campaign/workspace.h"

EMBED(round_text, "core/campaign/texts/round.md");
EMBED(planner_text, "core/campaign/texts/planner.md");
EMBED(evolve_text, "core/campaign/texts/evolve.md");

enum { MAX_DIRECTION_BYTES = 4000 };
/* A variant this close to the best is worth a round of its own, when several run side by side. */
static const double RUNNER_UP_SHARE = 0.9;

void round_locate(const struct campaign *campaign, struct round *round, int number,
                  const char *name)
{
    round->number = number;
    round->workspace = g_strdup_printf("%s/%s-%d", campaign->work, name, number);
    round->prompt_path = g_build_filename(round->workspace, "PROMPT.md", NULL);
    round->log_path = g_strconcat(round->workspace, ".log", NULL);
}

void round_clear(struct round *round)
{
    g_free(round->workspace);
    g_free(round->prompt_path);
    g_free(round->log_path);
    g_strfreev(round->agent.environment);
}

static char **environment_of(const struct round *round)
{
    g_autofree char *program = paths_program(), *programs = g_path_get_dirname(program);
    g_autofree char *path = g_strjoin(":", programs, g_getenv("PATH"), NULL),
                    *home = g_build_filename(round->workspace, ".ako", NULL),
                    *number = g_strdup_printf("%d", round->number);
    const char *settings[][2] = {{"PATH", path},
                                 {"PWD", round->workspace},
                                 {"AKO_HOME", home},
                                 {"AKO_ROUND", number},
                                 {"AKO_PROMPT", round->prompt_path}};
    char **environment = g_get_environ();
    for (size_t i = 0; i < G_N_ELEMENTS(settings); i++)
        environment = g_environ_setenv(environment, settings[i][0], settings[i][1], true);
    return environment;
}

static char *write_prompt(const struct campaign *campaign, const struct round *round,
                          const char *text, const json_t *choice, const json_t *guide)
{
    const struct campaign_options *options = campaign->options;
    g_autofree char *history = history_markdown(campaign->history);
    const char *direction = entry_text(choice, "direction");
    json_auto_t *values = json_pack(
        "{ss so so so ss ss ss ss}", "op", entry_text(campaign->history->frozen.terms, "op"),
        "round", json_sprintf("%d", round->number), "parent",
        json_sprintf("%.0f", entry_number(choice, "parent")), "seconds",
        json_sprintf("%g", options->limit_s), "direction",
        *direction ? direction : "Choose one yourself, away from the dead ends below.", "method",
        json_string_value(json_object_get(guide, "prompt.md")) ?: "", "history", history, "evolve",
        options->evolve ? evolve_text : "");
    return guide_fill(text, values);
}

/* Returns the prompt, which the caller g_frees, or NULL. */
static char *furnish(const struct campaign *campaign, struct round *round, const char *command,
                     const char *text, const json_t *choice)
{
    const archive *history = campaign->history;
    json_auto_t *guide = guide_evolved(campaign->guide, history),
                *start =
                    archive_bundle(history, (int)entry_number(choice, "parent"), campaign->err);
    struct workspace_plan plan = {&history->frozen, start, guide, history,
                                  &campaign->options->venue};
    g_autofree char *prompt = write_prompt(campaign, round, text, choice, guide);
    round->agent = (struct agent){command, round->workspace, round->prompt_path, round->log_path,
                                  .environment = environment_of(round)};
    files_remove(round->workspace);
    files_remove(round->log_path);
    return start && workspace_create(round->workspace, &plan, campaign->err) &&
                   files_write_one(round->workspace, "PROMPT.md", prompt, campaign->err)
               ? g_steal_pointer(&prompt)
               : NULL;
}

/* {"parent", "reason"}. */
static json_t *usual_choice(const archive *history, int place)
{
    json_auto_t *ranking = archive_ranking(history);
    const json_t *other = json_array_get(ranking, place);
    bool is_close =
        place > 0 && entry_number(other, "score") >=
                         RUNNER_UP_SHARE * entry_number(json_array_get(ranking, 0), "score");
    int parent = is_close ? event_round(other) : archive_best(history);
    return json_pack("{si so}", "parent", parent, "reason",
                     json_sprintf("from round %d, %s", parent,
                                  is_close ? "which is close to the best" : "the best so far"));
}

static bool take_plan(const struct campaign *campaign, const struct round *planner, json_t *choice,
                      ako_error *why)
{
    if (planner->archive_changed)
        return fail(why, AKO_BAD_INPUT, "it changed the archive");
    g_autofree char *text = files_read_one(planner->workspace, "PLAN.json", NULL);
    json_auto_t *plan = text ? json_loads(text, 0, NULL) : NULL;
    json_t *parent = entry_get(plan, "parent");
    if (!json_is_integer(parent) || json_integer_value(parent) < 0 ||
        json_integer_value(parent) > INT_MAX ||
        strlen(entry_text(plan, "direction")) > MAX_DIRECTION_BYTES)
        return fail(why, AKO_BAD_INPUT, "it left no PLAN.json with a parent and a short direction");
    int round = (int)json_integer_value(parent);
    json_auto_t *bundle = archive_bundle(campaign->history, round, why);
    if (bundle)
        json_object_update_new(choice,
                               json_pack("{si so so}", "parent", round, "direction",
                                         files_text(entry_text(plan, "direction")), "reason",
                                         json_sprintf("from round %d, as planned", round)));
    return bundle != NULL;
}

/* A planner that fails costs its say, not the round. */
static bool consult_planner(const struct campaign *campaign, int number, json_t *choice,
                            json_t *files)
{
    g_auto(round_t) planner = {0};
    round_locate(campaign, &planner, number, "planner");
    g_autofree char *prompt =
        furnish(campaign, &planner, campaign->options->planner, planner_text, choice);
    if (!prompt || !campaign_run_agents(campaign, &planner, 1))
        return false;
    g_autofree char *log = agent_read_log(planner.log_path);
    json_object_set_new(files, "planner.log", files_text(log));
    ako_error why = {0};
    if (!take_plan(campaign, &planner, choice, &why))
        json_object_set_new(choice, "reason",
                            json_sprintf("%s; the planner was passed over, as %s",
                                         entry_text(choice, "reason"), why.message));
    files_remove(planner.workspace);
    files_remove(planner.log_path);
    return true;
}

bool round_begin(const struct campaign *campaign, struct round *round, int place)
{
    json_auto_t *choice = usual_choice(campaign->history, place), *files = json_object();
    if (campaign->options->planner && !consult_planner(campaign, round->number, choice, files))
        return false;
    g_autofree char *prompt =
        furnish(campaign, round, campaign->options->agent, round_text, choice);
    if (!prompt)
        return false;
    json_object_set_new(files, "PROMPT.md", files_text(prompt));
    return archive_store(campaign->history, round->number, files, NULL, campaign->err) &&
           campaign_record(campaign, "start", round->number, entry_text(choice, "reason"),
                           json_incref(choice));
}
