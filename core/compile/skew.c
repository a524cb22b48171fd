/* The edit is made in PTX, where the barriers of every library and of inline assembly look alike. */
#include "compile/skew.h"
#include "base/embed.h"

EMBED(skew_start_text, "core/compile/device/skew_start.ptx");
EMBED(skew_sleep_text, "core/compile/device/skew_sleep.ptx");
EMBED(skew_carrier_text, "core/compile/device/skew_carrier.cuh");

enum { REGISTER_GRANULE = 8, FREE_REGISTERS = 32, MAX_REGISTERS = 255 };

static const char PLACES[] =
    "(?<dropped>//[^\\n]*|/\\*.*?\\*/|^\\.(?:version|target|address_size)\\b[^\\n]*)"
    "|\"[^\"\\n]*\""
    "|(?<head>\\.(?:entry\\s+(?<entry>[\\w$]+)|func\\b)[^;{]*+)\\{"
    "|(?<![\\w.$%])(?<synchronises>mbarrier\\.(?:try|test)_wait\\S*\\s+(?<succeeded>[\\w$%]+)"
    "|bar\\.(?!warp)|barrier\\.|mbarrier\\.arrive|griddepcontrol\\.|atom\\.|red\\."
    "|st(?:\\.global|\\.shared)?\\.(?:volatile|release|relaxed))[^;]*+;";

char *skew_identity(void)
{
    return g_strconcat(PLACES, skew_start_text, skew_sleep_text, skew_carrier_text, NULL);
}

/* Returns NULL if that part of the pattern matched nothing. */
static char *fetch(const GMatchInfo *match, const char *name)
{
    g_autofree char *text = g_match_info_fetch_named(match, name);
    return text && *text ? g_steal_pointer(&text) : NULL;
}

static void append_sleep(GString *module, const char *condition)
{
    g_autoptr(GString) sleep = g_string_new(skew_sleep_text);
    g_string_replace(sleep, "AKO_CONDITION", condition ?: "ako_now", 1);
    g_string_append(module, sleep->str);
}

/* With more registers than the real build, a large block might not launch, and blocks that wait for
 * each other might no longer fit on the card together. */
static void append_register_limit(GString *module, const char *entry, const char *assembler_log)
{
    g_autofree char *heading = g_strdup_printf("entry function '%s'", entry);
    const char *section = strstr(assembler_log, heading);
    const char *used = section ? strstr(section, ": Used ") : NULL;
    if (!used)
        return;
    long count = strtol(used + strlen(": Used "), NULL, 10);
    count = (count + REGISTER_GRANULE - 1) / REGISTER_GRANULE * REGISTER_GRANULE;
    g_string_append_printf(module, ".maxnreg %ld\n", CLAMP(count, FREE_REGISTERS, MAX_REGISTERS));
}

static gboolean edit_place(const GMatchInfo *match, GString *module, void *assembler_log)
{
    g_autofree char *whole = g_match_info_fetch(match, 0), *dropped = fetch(match, "dropped"),
                    *head = fetch(match, "head"), *entry = fetch(match, "entry"),
                    *synchronises = fetch(match, "synchronises"),
                    *succeeded = fetch(match, "succeeded");
    if (!dropped)
        g_string_append(module, head ?: whole);
    if (entry && !strstr(head, ".maxnreg"))
        append_register_limit(module, entry, assembler_log);
    if (head)
        g_string_append_printf(module, "{%s", skew_start_text);
    if (entry || synchronises)
        append_sleep(module, succeeded);
    return false;
}

static char *skewed_source(const struct unit_result *plain)
{
    g_autoptr(GRegex) places =
        g_regex_new(PLACES, G_REGEX_RAW | G_REGEX_MULTILINE | G_REGEX_DOTALL, 0, NULL);
    g_autofree char *module =
        g_regex_replace_eval(places, plain->ptx, -1, 0, 0, edit_place, plain->log, NULL);
    GString *source = g_string_new(skew_carrier_text);
    g_string_replace(source, "AKO_MODULE", module ?: "", 1);
    return g_string_free(source, false);
}

/* The line tables of the module and of its carrier would clash. */
static GStrv flags_for_skew(const char *const *flags)
{
    g_autoptr(GStrvBuilder) kept = g_strv_builder_new();
    for (; *flags; flags++)
        if (!g_regex_match_simple("^--?(G|device-debug|lineinfo|generate-line-info)$", *flags, 0,
                                  0))
            g_strv_builder_add(kept, *flags);
    g_strv_builder_add(kept, "--ptxas-options=-v");
    return g_strv_builder_end(kept);
}

struct unit_result skew_compile(const struct unit *unit)
{
    g_auto(GStrv) flags = flags_for_skew(unit->flags);
    struct unit pass = *unit;
    pass.flags = (const char *const *)flags;
    pass.keeps_ptx = true;
    struct unit_result plain = nvrtc_compile(&pass);
    if (!plain.binary)
        return plain;
    g_autofree char *source = skewed_source(&plain);
    pass.source = source;
    pass.kernels = (const char *const[]){NULL};
    pass.keeps_ptx = false;
    struct unit_result skewed = nvrtc_compile(&pass);
    json_array_extend(skewed.kernels, plain.kernels);
    unit_result_clear(&plain);
    return skewed;
}
