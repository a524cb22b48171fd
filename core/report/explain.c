/* One decision in full. */
#include "cache/entry.h"
#include "cache/standing.h"
#include "measure/statistics.h"
#include "report/report.h"
#include "report/words.h"

/* Takes `word`. */
static void append_word(GString *command, const char *flag, char *word)
{
    static const char safe[] = G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-+=,.:/";
    g_autofree char *quoted = *word && !word[strspn(word, safe)] ? NULL : g_shell_quote(word);
    g_string_append_printf(command, "%s %s", flag, quoted ? quoted : word);
    g_free(word);
}

/* Takes `path`. Returns it without the current folder, if it is inside that. */
static char *from_here(char *path)
{
    char folder[PATH_MAX];
    size_t length = realpath(".", folder) ? strlen(folder) : 0;
    if (length && g_str_has_prefix(path, folder) && path[length] == '/') {
        path[length - 1] = '.';
        memmove(path, path + length - 1, strlen(path + length - 1) + 1);
    }
    return path;
}

char *report_replay_command(const struct cache *cache, const json_t *entry, const json_t *candidate)
{
    GString *command = g_string_new(NULL);
    char *file = cache_variant_file(cache, entry, entry_text(candidate, "variant"));
    append_word(command, "ako check", from_here(cache_spec_source(cache, entry)));
    append_word(command, " --dtype", g_strdup(entry_text(entry, "key.dtype")));
    const json_t *elsewhere = entry_get(candidate, "failure.case");
    append_word(command, " --shape", elsewhere ? spec_shape_text(elsewhere) : words_shape(entry));
    if (file)
        append_word(command, " --variant", from_here(file));
    const json_t *inputs = entry_get(entry, "origin.input_files");
    for (size_t i = 0; i < json_array_size(inputs); i++)
        append_word(command, " --inputs",
                    from_here(cache_absolute_path(
                        cache, json_string_value(json_array_get(inputs, i)) ?: "")));
    append_word(command, " --only", words_candidate(candidate));
    g_string_append(command, entry_is_emulated(entry) ? " --device cpu" : " --device cuda");
    if (g_str_equal(entry_text(entry, "key.timing"), "chained"))
        g_string_append(command, " --timing chained");
    g_string_append_printf(command, " --seed %.0f", entry_number(entry, "origin.seed"));
    return g_string_free(command, false);
}

static void append_element(GString *out, const json_t *failure)
{
    const json_t *index = entry_get(failure, "index");
    g_string_append_printf(out, "element: %s[", entry_text(failure, "tensor"));
    for (size_t i = 0; i < json_array_size(index); i++)
        g_string_append_printf(out, "%s%lld", i ? ", " : "",
                               json_integer_value(json_array_get(index, i)));
    g_string_append_printf(out, "] is %s, expected %s, budget %s", entry_text(failure, "got"),
                           entry_text(failure, "expected"), entry_text(failure, "budget"));
    if (entry_get(failure, "count"))
        g_string_append_printf(out, " (%.0f over budget)", entry_number(failure, "count"));
    g_string_append_c(out, '\n');
}

char *report_rejection(const json_t *candidate)
{
    const json_t *failure = entry_get(candidate, "failure");
    g_autofree char *reason = g_strchomp(g_strdup(entry_text(candidate, "reason")));
    GString *out = g_string_new(reason);
    g_string_append_c(out, '\n');
    if (entry_get(failure, "input")) {
        g_autofree char *shape = entry_get(failure, "shape") ? words_shape(failure) : NULL;
        g_string_append_printf(out, "input: %s%s%s\n", entry_text(failure, "input"),
                               shape ? ", at " : "", shape ? shape : "");
    }
    if (entry_get(failure, "got"))
        append_element(out, failure);
    return g_string_free(out, false);
}

static void append_serves(GString *out, const json_t *entry)
{
    const char *axis;
    json_t *range;
    g_string_append(out, "serves:  ");
    json_object_foreach(entry_get(entry, "serves.axes"), axis, range)
    {
        g_string_append_printf(out, "%s=%lld..%lld, ", axis,
                               json_integer_value(json_array_get(range, 0)),
                               json_integer_value(json_array_get(range, 1)));
    }
    g_string_append(out, entry_text(entry, "key.layout"));
    if (*entry_text(entry, "winner.plan.where"))
        g_string_append_printf(out, "\nwhere:   %s", entry_text(entry, "winner.plan.where"));
    g_string_append_c(out, '\n');
}

static void append_margin(GString *out, const json_t *entry)
{
    const json_t *second = entry_runner_up(entry);
    if (!second) {
        g_string_append(out, "margin:  no other candidate was timed\n");
        return;
    }
    double margin = entry_speedup(entry, second) - 1;
    double noise = statistics_margin(entry_number(entry_winner(entry), "noise"),
                                     entry_number(second, "noise"));
    g_autofree char *name = words_candidate(second);
    g_string_append_printf(out, "margin:  %.1f%% %s %s, %s the noise of %.1f%%\n",
                           100 * ABS(margin), margin < 0 ? "behind" : "ahead of", name,
                           ABS(margin) > noise ? "beyond" : "within", 100 * noise);
}

/* What the winner was held against, where that is not just the spec's maths on drawn inputs. */
static void append_evidence(GString *out, const json_t *entry)
{
    const json_t *real = entry_get(entry, "origin.real_inputs");
    g_autofree char *eager = words_time(entry_number(entry, "origin.pytorch_us"));
    if (entry_get(entry, "origin.pytorch_us"))
        g_string_append_printf(
            out,
            "against: a PyTorch function, the weaker kind of reference: its budgets are\n"
            "         estimated, and no kernel stands behind the winner. A call takes %s\n",
            eager);
    if (real)
        g_string_append_printf(out, "inputs:  drawn ones and %.0f real; timed with %s\n",
                               entry_number(real, "count"),
                               entry_get(real, "timed") ? entry_text(real, "timed") : "drawn ones");
}

static void append_summary(GString *out, const json_t *entry)
{
    g_autofree char *group = words_group(entry), *shape = words_shape(entry);
    g_autofree char *winner = words_candidate(entry_get(entry, "winner"));
    g_autofree char *time = words_time(entry_time_us(entry_winner(entry)));
    g_autofree char *gbps = words_gbps(entry_gbps(entry));
    g_autofree char *speedup = words_ratio(entry_speedup(entry, entry_reference(entry)));
    bool repeats = json_is_true(entry_get(entry, "winner.deterministic"));
    g_string_append_printf(out, "%s  %s\nshape:   %s\n", entry_text(entry, "id"), group, shape);
    append_serves(out, entry);
    g_string_append_printf(out, "winner:  %s, which %s bit for bit\n", winner,
                           repeats ? "repeats" : "may not repeat");
    g_autofree char *own =
        entry_get(entry, "own") ? words_candidate(entry_get(entry, "own.winner")) : NULL;
    if (own)
        g_string_append_printf(out, "own:     %s, for export and where the library is absent\n",
                               own);
    g_string_append_printf(out, "time:    %s, %s GB/s", time, gbps);
    if (entry_reference(entry))
        g_string_append_printf(out, ", %s the reference's speed", speedup);
    g_string_append_c(out, '\n');
    append_margin(out, entry);
    append_evidence(out, entry);
    g_string_append_printf(out, "origin:  ako %s, driver %s, compiler %s, seed %.0f\n",
                           entry_text(entry, "origin.ako"), entry_text(entry, "origin.driver"),
                           entry_text(entry, "origin.compiler"),
                           entry_number(entry, "origin.seed"));
    if (entry_get(entry, "origin.space"))
        g_string_append_printf(out, "search:  tried %.0f of %.0f candidates\n",
                               entry_number(entry, "origin.tried"),
                               entry_number(entry, "origin.space"));
}

static void append_ranking(GString *out, const json_t *entry)
{
    g_autoptr(table) ranking =
        table_new("candidate|>time|>noise|>behind|>error, of budget|checked");
    size_t i;
    json_t *candidate;
    json_array_foreach(entry_get(entry, "candidates"), i, candidate)
    {
        if (!g_str_equal(entry_text(candidate, "verdict"), "ok"))
            continue;
        double ratio = entry_speedup(entry, candidate);
        table_take(ranking, words_candidate(candidate));
        table_take(ranking, words_time(entry_time_us(candidate)));
        table_take(ranking,
                   ratio > 0 ? words_percent(entry_number(candidate, "noise")) : g_strdup("-"));
        table_take(ranking,
                   i && ratio > 0 ? g_strdup_printf("%+.1f%%", 100 * (ratio - 1)) : g_strdup("-"));
        table_take(ranking, words_error(candidate));
        table_add(ranking, entry_text(candidate, "checked"));
    }
    g_string_append_c(out, '\n');
    table_append_text(ranking, out, report_columns());
}

static void append_rejected(GString *out, const struct cache *cache, const json_t *entry,
                            const json_t *candidate)
{
    g_autofree char *name = words_candidate(candidate), *why = report_rejection(candidate);
    g_autofree char *replay = report_replay_command(cache, entry, candidate);
    g_autoptr(GString) lines = g_string_new(why);
    g_string_replace(lines, "\n", "\n  ", 0);
    g_string_append_printf(out, "\nrejected %s: %s\n  %sreplay: %s\n", name,
                           entry_text(candidate, "verdict"), lines->str, replay);
}

/* One line for each variant and reason, since a `where` often rules out dozens at once. */
static void append_skipped(GString *out, const json_t *entry)
{
    json_auto_t *counts = json_object();
    size_t i;
    json_t *candidate, *count;
    json_array_foreach(entry_get(entry, "candidates"), i, candidate)
    {
        if (!g_str_equal(entry_text(candidate, "verdict"), "skipped"))
            continue;
        g_autofree char *kind = g_strdup_printf("%s: %s", entry_text(candidate, "variant"),
                                                entry_text(candidate, "reason"));
        json_int_t seen = json_integer_value(json_object_get(counts, kind));
        json_object_set_new(counts, kind, json_integer(seen + 1));
    }
    g_string_append(out, json_object_size(counts) ? "\n" : "");
    const char *kind;
    json_object_foreach(counts, kind, count)
    {
        g_string_append_printf(out, "skipped %lld of %s\n", json_integer_value(count), kind);
    }
}

char *report_explain(const struct cache *cache, const json_t *entry)
{
    g_autoptr(GString) raw = g_string_new(NULL);
    append_summary(raw, entry);
    append_ranking(raw, entry);
    size_t i;
    json_t *candidate;
    json_array_foreach(entry_get(entry, "candidates"), i, candidate)
    {
        if (entry_is_rejected(candidate))
            append_rejected(raw, cache, entry, candidate);
    }
    append_skipped(raw, entry);
    GString *out = g_string_new(NULL);
    text_append_plain(out, raw->str);
    return g_string_free(out, false);
}
