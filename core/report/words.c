#include "report/words.h"
#include "cache/entry.h"
#include "spec/spec.h"

char *words_candidate(const json_t *candidate)
{
    const json_t *params = entry_get(candidate, "params");
    g_autofree char *text = json_object_size(params) ? spec_shape_text(params) : NULL;
    return g_strjoin(":", entry_text(candidate, "variant"), text, NULL);
}

char *words_shape(const json_t *entry)
{
    const json_t *timed = entry_get(entry, "shape");
    json_auto_t *shape = json_deep_copy(timed ? timed : entry_get(entry, "key.shape"));
    json_object_del(shape, "whole");
    return spec_shape_text(shape);
}

char *words_group(const json_t *entry)
{
    bool is_chained = g_str_equal(entry_text(entry, "key.timing"), "chained");
    return g_strdup_printf(
        "%s %s%s on %s%s%s", entry_text(entry, "key.op"), entry_text(entry, "key.dtype"),
        is_chained ? ", chained," : "", entry_text(entry, "key.device"),
        entry_is_emulated(entry) ? " (emulation: not a GPU's times)" : "",
        entry_get(entry, "origin.pytorch_us") ? ", checked against PyTorch" : "");
}

/* Three significant digits or more, without an exponent. */
static char *figure(double value, const char *unit)
{
    if (!(value > 0))
        return g_strdup("-");
    int decimals = (value < 99.95) + (value < 9.995) + (value < 0.09995);
    return g_strdup_printf("%.*f%s", decimals, value, unit);
}

char *words_time(double time_us)
{
    return time_us < 1e4 ? figure(time_us, " us") : figure(time_us / 1e3, " ms");
}

char *words_gbps(double gbps)
{
    return figure(gbps, "");
}

char *words_ratio(double ratio)
{
    return figure(ratio, "x");
}

char *words_percent(double share)
{
    bool is_near_an_end = share < 0.0995 || (share > 0.99 && share < 1);
    return g_strdup_printf("%.*f%%", is_near_an_end, 100 * share);
}

char *words_error(const json_t *candidate)
{
    if (!entry_get(candidate, "error_share"))
        return g_strdup("-");
    g_autofree char *share = words_percent(entry_number(candidate, "error_share"));
    return g_strdup_printf("%.3g ulp, %s", entry_number(candidate, "error_ulps"), share);
}
