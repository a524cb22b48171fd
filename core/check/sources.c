#include "check/sources.h"
#include "base/embed.h"

EMBED(wire_h, "core/check/kernels/wire.h");
EMBED(format_cuh, "core/check/kernels/format.cuh");
EMBED(team_cuh, "core/check/kernels/team.cuh");
EMBED(plain_cuh, "core/check/kernels/plain.cuh");
EMBED(oracle_cuh, "core/check/kernels/oracle.cuh");
EMBED(oracle_sum_cuh, "core/check/kernels/oracle_sum.cuh");
EMBED(oracle_choice_cuh, "core/check/kernels/oracle_choice.cuh");
EMBED(steps_cuh, "core/check/kernels/steps.cuh");
EMBED(spellings_cuh, "core/check/kernels/spellings.cuh");
EMBED(contraction_cuh, "core/check/kernels/contraction.cuh");
EMBED(draw_cu, "core/check/kernels/draw.cu");
EMBED(stage_cu, "core/check/kernels/stage.cu");
EMBED(compare_cu, "core/check/kernels/compare.cu");
EMBED(gauge_cu, "core/check/kernels/gauge.cu");

static void append_file(GString *source, const char *name, const char *text)
{
    g_string_append_printf(source, "#line 1 \"<ako>/%s\"\n%s", name, text);
}

static void append_common(GString *source)
{
    append_file(source, "format.cuh", format_cuh);
    append_file(source, "wire.h", wire_h);
    append_file(source, "team.cuh", team_cuh);
}

void sources_append_prelude(GString *source, enum reference_kind kind)
{
    append_common(source);
    if (kind == REFERENCE_ORACLE) {
        append_file(source, "oracle.cuh", oracle_cuh);
        append_file(source, "oracle_sum.cuh", oracle_sum_cuh);
        append_file(source, "oracle_choice.cuh", oracle_choice_cuh);
    } else {
        append_file(source, "plain.cuh", plain_cuh);
    }
    append_file(source, "steps.cuh", steps_cuh);
    if (kind == REFERENCE_ORACLE)
        append_file(source, "contraction.cuh", contraction_cuh);
    append_file(source, "spellings.cuh", spellings_cuh);
}

void sources_append_harness(GString *source)
{
    append_common(source);
    append_file(source, "draw.cu", draw_cu);
    append_file(source, "stage.cu", stage_cu);
    append_file(source, "compare.cu", compare_cu);
    append_file(source, "gauge.cu", gauge_cu);
}
