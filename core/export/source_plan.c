/* Launch plans as C functions, over the helpers in launcher.inc. */
#include "base/expr_tree.h"
#include "cache/entry.h"
#include "export/source.h"
#include <inttypes.h>

void source_string(GString *out, const char *text)
{
    g_string_append_c(out, '"');
    for (; *text; text++)
        g_string_append_printf(
            out, g_ascii_isalnum(*text) || strchr(" _-", *text) ? "%c" : "\\%03o", (guchar)*text);
    g_string_append_c(out, '"');
}

static void write_integer(GString *out, int64_t value)
{
    if (value == INT64_MIN)
        g_string_append(out, "INT64_MIN");
    else
        g_string_append_printf(out, "%" PRId64, value);
}

static void write_slot(GString *out, int slot)
{
    const int tensor_slots = sizeof(struct call_tensor) / sizeof(int64_t);
    if (slot < CALL_SLOT_OF(axes)) {
        g_string_append(out, slot == CALL_SLOT_OF(sm) ? "c->kernels->sm" : "c->kernels->sm_count");
        return;
    }
    if (slot < CALL_SLOT_OF(tensors)) {
        g_string_append_printf(out, "c->axes[%d]", slot - CALL_SLOT_OF(axes));
        return;
    }
    int tensor = (slot - CALL_SLOT_OF(tensors)) / tensor_slots,
        first = slot - tensor * tensor_slots;
    g_string_append_printf(out, "c->tensors[%d].", tensor);
    if (first < CALL_SLOT_OF(tensors[0].align))
        g_string_append_printf(out, "strides[%d]", first - CALL_SLOT_OF(tensors[0].strides));
    else
        g_string_append(out, first == CALL_SLOT_OF(tensors[0].align) ? "align" : "in_place");
}

/* Each # stands for the next operand. */
static const char *const forms[] = {
    [OP_CHOOSE] = "(is_set(#) ? # : #)",
    [OP_AND] = "(is_set(#) && is_set(#))",
    [OP_OR] = "(is_set(#) || is_set(#))",
    [OP_ADD] = "add(c, #, #)",
    [OP_SUBTRACT] = "subtract(c, #, #)",
    [OP_MULTIPLY] = "multiply(c, #, #)",
    [OP_DIVIDE] = "divide(c, #, #)",
    [OP_REMAINDER] = "modulo(c, #, #)",
    [OP_SHIFT_LEFT] = "shift_left(c, #, #)",
    [OP_SHIFT_RIGHT] = "shift_right(c, #, #)",
    [OP_BIT_AND] = "(# & #)",
    [OP_BIT_OR] = "(# | #)",
    [OP_BIT_XOR] = "(# ^ #)",
    [OP_LESS] = "(compare(#, #) < 0)",
    [OP_LESS_EQUAL] = "(compare(#, #) <= 0)",
    [OP_GREATER] = "(compare(#, #) > 0)",
    [OP_GREATER_EQUAL] = "(compare(#, #) >= 0)",
    [OP_EQUAL] = "(compare(#, #) == 0)",
    [OP_NOT_EQUAL] = "(compare(#, #) != 0)",
    [OP_CEIL_DIV] = "ceil_div(c, #, #)",
    [OP_MIN] = "least(#, #)",
    [OP_MAX] = "greatest(#, #)",
};

static void write_node(GString *out, const struct expr_node *node, const int64_t *params)
{
    if (node->op == OP_SLOT)
        write_slot(out, (int)node->value);
    else if (node->op <= OP_PARAM)
        write_integer(out, node->op == OP_PARAM ? params[node->value] : node->value);
    const struct expr_node *const *operand = node->operands;
    for (const char *at = forms[node->op]; at && *at; at++)
        if (*at == '#')
            write_node(out, *operand++, params);
        else
            g_string_append_c(out, *at);
}

void source_expr(GString *out, const struct expr *expr, const int64_t *params)
{
    write_node(out, &expr->nodes[expr->count - 1], params);
}

static bool write_arg(GString *out, const struct plan *plan, const struct plan_arg *arg,
                      ako_error *err)
{
    const struct plan_kind *kind = plan_integer_kind(arg->kind);
    g_string_append(out, "\n            ");
    if (arg->source == ARG_TENSOR) {
        g_string_append_printf(out, "{c->tensors[%d].address},", arg->index);
    } else if (arg->source == ARG_SCRATCH) {
        g_string_append_printf(out, "{scratch%d},", arg->index);
    } else if (arg->source == ARG_MAP) {
        g_string_append_printf(out, "{.map = &map%d},", arg->index);
    } else if (arg->source == ARG_SCALAR && !kind) {
        g_string_append_printf(out, "{.%s = (float)c->scalars[%d]},",
                               arg->kind == 'f' ? "single" : "wide", arg->index);
    } else if (kind && (arg->source == ARG_SCALAR || arg->source == ARG_EXPR)) {
        g_string_append(out, "{within(c, ");
        if (arg->expr)
            source_expr(out, arg->expr, plan->params);
        else
            g_string_append_printf(out, "(int64_t)c->scalars[%d]", arg->index);
        g_string_append(out, ", ");
        write_integer(out, kind->low);
        g_string_append_printf(out, ", %" PRId64 ")},", kind->high);
    } else {
        return fail(err, AKO_BAD_INPUT, "it has an argument that C cannot hold; use --bundle");
    }
    return true;
}

static void write_sizes(GString *out, const struct plan *plan, const char *name,
                        struct expr *const *sizes, int count, const char *absent)
{
    g_string_append_printf(out, "\n         .%s = %s", name, count > 1 ? "{" : "");
    for (int i = 0; i < count; i++) {
        g_string_append(out, i ? ", " : "");
        if (sizes[i])
            source_expr(out, sizes[i], plan->params);
        else
            g_string_append(out, absent);
    }
    g_string_append(out, count > 1 ? "}," : ",");
}

static bool write_step(struct source *source, const struct plan *plan, int index, unsigned module,
                       ako_error *err)
{
    const struct plan_step *step = &plan->steps[index];
    GString *out = source->code;
    if (!step->symbol)
        return fail(err, AKO_BAD_INPUT, "a step of it is not a kernel; use --bundle");
    g_string_append_printf(source->functions, "    {%u, ", module);
    source_string(source->functions, step->symbol);
    g_string_append(source->functions, "},\n");
    g_string_append_printf(out, "        {.function = %d,\n         .chained = %d,",
                           source->function_count++,
                           step->chains && (source->chained || index > 0));
    write_sizes(out, plan, "grid", step->grid, 3, "1");
    write_sizes(out, plan, "block", step->block, 3, "1");
    write_sizes(out, plan, "cluster", step->cluster, 3, "1");
    write_sizes(out, plan, "shared", &step->shared, 1, "0");
    for (int i = 0; i < step->arg_count; i++)
        if (step->args[i].source == ARG_MAP)
            g_string_append_printf(out, "\n         .is_map[%d] = true,", i);
    g_string_append_printf(out, "\n         .arg_count = %d,\n         .args = (union cell[]){",
                           step->arg_count);
    for (int i = 0; i < step->arg_count; i++)
        if (!write_arg(out, plan, &step->args[i], err))
            return false;
    g_string_append(out, step->arg_count ? "}},\n" : "{0}}},\n");
    return true;
}

static void write_scratch(GString *out, const struct plan *plan, bool zeroed)
{
    for (int i = 0; i < plan->scratch_count; i++)
        if (plan->scratch[i].zeroed == zeroed) {
            g_string_append_printf(out, "    const int64_t scratch%d = take_scratch(c, ", i);
            source_expr(out, plan->scratch[i].bytes, plan->params);
            g_string_append_printf(out, ", %d);\n    (void)scratch%d;\n", zeroed, i);
        }
}

static void write_list(GString *out, const struct plan *plan, struct expr *const *exprs, int count)
{
    g_string_append(out, ",\n        (const int64_t[]){");
    for (int i = 0; i < count; i++) {
        source_expr(out, exprs[i], plan->params);
        g_string_append(out, ", ");
    }
    g_string_append(out, "0}");
}

static void write_maps(GString *out, const struct plan *plan)
{
    for (int i = 0; i < plan->map_count; i++) {
        const struct plan_map *map = &plan->maps[i];
        g_string_append_printf(out, "    _Alignas(128) CUtensorMap map%d;\n", i);
        g_string_append_printf(out, "    encode_map(c, &map%d, ", i);
        g_string_append_printf(
            out, map->tensor < 0 ? "c->wanted_bytes ? ALIGN : scratch%d" : "c->tensors[%d].address",
            MAX(map->tensor, map->scratch));
        g_string_append_printf(out, ", %d, %d, ", map->element_bytes, map->rank);
        source_expr(out, map->swizzle, plan->params);
        write_list(out, plan, map->sizes, map->rank);
        write_list(out, plan, map->strides, map->rank - 1);
        write_list(out, plan, map->box, map->rank);
        g_string_append(out, ");\n");
    }
}

static bool write_plan(struct source *source, const struct plan *plan, const json_t *entry,
                       unsigned number, ako_error *err)
{
    GString *out = source->code;
    unsigned module = source->files->len;
    if (!g_ptr_array_find_with_equal_func(source->files, entry_text(entry, "file"), g_str_equal,
                                          &module))
        g_ptr_array_add(source->files, (char *)entry_text(entry, "file"));
    g_autofree char *title =
        g_strjoin(" ", entry_text(entry, "variant"), entry_text(entry, "params"), NULL);
    g_strcanon(g_strchomp(title), G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS " _-=,.", '_');
    g_string_append_printf(out, "\n/* %s */\nstatic CUresult plan_%u(struct call *c)\n{\n", title,
                           number);
    if (plan->where) {
        g_string_append(out, "    if (!is_set(");
        source_expr(out, plan->where, plan->params);
        g_string_append(out, "))\n        return ruled_out(c);\n");
    }
    write_scratch(out, plan, false);
    write_scratch(out, plan, true);
    write_maps(out, plan);
    g_string_append(out, "    const struct step steps[] = {\n");
    for (int i = 0; i < plan->step_count; i++)
        if (!write_step(source, plan, i, module, err))
            return false;
    g_string_append_printf(out, "    };\n    return run(c, steps, %d);\n}\n", plan->step_count);
    return true;
}

bool source_plan(struct source *source, const struct signature *signature, const json_t *entry,
                 unsigned *number, ako_error *err)
{
    g_autofree char *json = json_dumps(entry_get(entry, "plan"), JSON_COMPACT);
    g_autofree char *text = g_strjoin(" ", signature->op, entry_text(entry, "dtype"), json, NULL);
    if (g_ptr_array_find_with_equal_func(source->plans, text, g_str_equal, number))
        return true;
    *number = source->plans->len;
    g_ptr_array_add(source->plans, g_steal_pointer(&text));
    struct plan *plan = plan_parse(entry_get(entry, "plan"), signature, err);
    bool ok = plan && write_plan(source, plan, entry, *number, err);
    plan_free(plan);
    return ok || fail_within(err, "cannot export %s: ", entry_text(entry, "id"));
}
