#include "campaign/history.h"
#include "cache/entry.h"
#include "campaign/score.h"
#include "report/markup.h"
#include "report/plot.h"
#include "report/report.h"

/* These keep a prompt short however long the campaign. */
enum { LISTED_ROUNDS = 40, NOTED_ROUNDS = 12, SECTION_LETTERS = 1500, REASON_LETTERS = 160 };

static char *shortened(const char *text, long letters)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    return g_strstrip(g_utf8_substring(valid, 0, MIN(letters, g_utf8_strlen(valid, -1))));
}

char *history_section(const char *notes, const char *heading)
{
    g_autofree char *pattern =
        g_strdup_printf("^#+[ \\t]*%s\\b.*\\n((?:(?!#+[ \\t]).*\\n?){0,200}+)", heading);
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_MULTILINE | G_REGEX_CASELESS, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    g_autofree char *section =
        g_regex_match(regex, notes, 0, &match) ? g_match_info_fetch(match, 1) : NULL;
    return shortened(section ? section : "", SECTION_LETTERS);
}

static json_t *list_events(const archive *self, const char *kind)
{
    json_t *found = json_array();
    for (size_t i = 0; i < json_array_size(self->events); i++)
        if (event_is(json_array_get(self->events, i), kind))
            json_array_append(found, json_array_get(self->events, i));
    return found;
}

json_t *history_json(const archive *self)
{
    const json_t *terms = self->frozen.terms;
    return json_pack(
        "{so si so}", "title",
        json_sprintf("Campaign: %s on %s%s", entry_text(terms, "op"), entry_text(terms, "model"),
                     json_is_true(entry_get(terms, "emulated")) ? " (emulation: not a GPU's times)"
                                                                : ""),
        "best", archive_best(self), "rounds", list_events(self, "verdict"));
}

static size_t last_few(const json_t *array, size_t count)
{
    return json_array_size(array) - MIN(json_array_size(array), count);
}

static table *round_table(const json_t *verdicts, size_t most)
{
    table *rounds = table_new(">round|>parent|outcome|>score|reason");
    for (size_t i = last_few(verdicts, most); i < json_array_size(verdicts); i++) {
        const json_t *verdict = json_array_get(verdicts, i);
        table_take(rounds, g_strdup_printf("%d", event_round(verdict)));
        table_take(rounds, event_round(verdict)
                               ? g_strdup_printf("%.0f", entry_number(verdict, "parent"))
                               : g_strdup("-"));
        table_add(rounds, entry_text(verdict, "outcome"));
        table_take(rounds, score_words(verdict));
        table_take(rounds, shortened(entry_text(verdict, "reason"), REASON_LETTERS));
    }
    return rounds;
}

static void append_traps(GString *out, const json_t *verdicts)
{
    json_auto_t *kinds = json_object();
    for (size_t i = 0; i < json_array_size(verdicts); i++) {
        json_t *verdict = json_array_get(verdicts, i);
        if (*entry_text(verdict, "trap"))
            json_array_insert(entry_list(kinds, entry_text(verdict, "trap")), 0, verdict);
    }
    g_string_append(out, json_object_size(kinds) ? "\n## Traps that were met\n" : "");
    const char *kind = NULL;
    json_t *met = NULL;
    json_object_foreach(kinds, kind, met)
    {
        const json_t *last = json_array_get(met, 0);
        g_autofree char *reason = shortened(entry_text(last, "reason"), SECTION_LETTERS);
        g_string_append_c(out, '\n');
        text_append_markdown(out, kind);
        g_string_append_printf(out, ", %zu in all; the last in round %d:\n\n", json_array_size(met),
                               event_round(last));
        text_append_code_block(out, reason);
    }
}

static void append_notes(GString *out, const json_t *verdicts, const char *key, const char *title)
{
    json_auto_t *noted = json_array();
    for (size_t i = 0; i < json_array_size(verdicts); i++)
        if (*entry_text(json_array_get(verdicts, i), key))
            json_array_append(noted, json_array_get(verdicts, i));
    if (json_array_size(noted))
        g_string_append_printf(out, "\n## %s\n\nIn the agents' own words, unchecked.\n", title);
    for (size_t i = last_few(noted, NOTED_ROUNDS); i < json_array_size(noted); i++) {
        const json_t *verdict = json_array_get(noted, i);
        g_string_append_printf(out, "\nRound %d (", event_round(verdict));
        text_append_markdown(out, entry_text(verdict, "outcome"));
        g_string_append(out, "):\n\n");
        text_append_code_block(out, entry_text(verdict, key));
    }
}

/* A line for each event of `kind` whose round has no event of `ending`. */
static void append_open(GString *out, const archive *self, const char *kind, const char *ending,
                        const char *key, const char *title)
{
    json_auto_t *events = list_events(self, kind);
    for (size_t i = 0, listed = 0; i < json_array_size(events); i++) {
        const json_t *event = json_array_get(events, i);
        if (archive_event(self, ending, event_round(event)) || !*entry_text(event, key))
            continue;
        if (listed++ == 0)
            g_string_append_printf(out, "\n## %s\n\n", title);
        g_string_append_printf(out, "- Round %d: ", event_round(event));
        text_append_markdown(out, entry_text(event, key));
        g_string_append_c(out, '\n');
    }
}

char *history_markdown(const archive *self)
{
    if (!self)
        return g_strdup("## Rounds\n\nNo campaign has been run on this op.\n");
    json_auto_t *verdicts = list_events(self, "verdict");
    g_autoptr(table) rounds = round_table(verdicts, LISTED_ROUNDS);
    g_autofree char *score = score_words(archive_event(self, "verdict", archive_best(self)));
    GString *out = g_string_new(NULL);
    g_string_printf(out, "## Rounds\n\nThe best is round %d, at %s over the baseline.\n\n",
                    archive_best(self), score);
    table_append_markdown(rounds, out);
    append_open(out, self, "start", "verdict", "direction", "Under way");
    append_traps(out, verdicts);
    append_notes(out, verdicts, "lessons", "Lessons");
    append_notes(out, verdicts, "dead_ends", "Dead ends");
    append_open(out, self, "evolve", "revert", "reason", "Changes to the skills and prompt");
    return g_string_free(out, false);
}

char *history_html(const archive *self)
{
    json_auto_t *campaign = history_json(self);
    g_autoptr(table) rounds = round_table(entry_get(campaign, "rounds"), SIZE_MAX);
    GString *out = g_string_new(NULL);
    markup_add(out, "campaign", "si", entry_text(campaign, "title"), archive_best(self));
    plot_campaign(out, campaign);
    table_append_html(rounds, out);
    markup_add(out, "details-end", "");
    return g_string_free(out, false);
}

bool history_publish(const archive *self, ako_error *err)
{
    g_autofree char *markdown = history_markdown(self), *section = history_html(self);
    g_autoptr(GString) page = g_string_new(NULL);
    markup_add(page, "page", "");
    json_auto_t *files = json_pack("{so ss ss+}", "BEST", json_sprintf("%d\n", archive_best(self)),
                                   "ARCHIVE.md", markdown, "report.html", page->str, section);
    return files_write(self->root, files, err);
}
