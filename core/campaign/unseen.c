#include "campaign/unseen.h"
#include "cache/entry.h"

enum { DRAWS = 4096 };

static bool is_listed(const json_t *cases, const char *axis, json_int_t size)
{
    for (size_t i = 0; i < json_array_size(cases); i++)
        if (json_integer_value(
                json_object_get(entry_get(json_array_get(cases, i), "shape"), axis)) == size)
            return true;
    return false;
}

/* A dynamic size stays within a factor that widens as draws fail. A fixed one moves by quarters,
 * and so keeps most of its divisors. */
static json_int_t draw_size(GRand *random, enum axis_kind kind, json_int_t size, int draw)
{
    if (kind == AXIS_FIXED)
        return size * g_rand_int_range(random, 2, 9) / 4;
    double factor = 1.5 + 2.0 * draw / DRAWS;
    return (json_int_t)g_rand_double_range(random, (double)size / factor + 1,
                                           (double)size * factor + 3);
}

static bool move_axis(const struct signature *signature, const struct axis *axis,
                      const json_t *cases, json_t *shape, GRand *random)
{
    json_int_t given = json_integer_value(json_object_get(shape, axis->name));
    struct call call;
    for (int draw = 0; draw < DRAWS; draw++) {
        json_int_t size = draw_size(random, axis->kind, given, draw);
        json_object_set_new(shape, axis->name, json_integer(size));
        if (size > 0 && !is_listed(cases, axis->name, size) &&
            call_from_json(signature, shape, &call, NULL))
            return true;
    }
    json_object_set_new(shape, axis->name, json_integer(given));
    return false;
}

/* Moves every dynamic axis, or one fixed axis. Returns whether it added a case. */
static bool add_moved(const struct spec *spec, const json_t *cases, const json_t *one,
                      enum axis_kind kind, GRand *random, json_t *drawn)
{
    enum dtype dtype = DTYPE_FP32;
    if (!dtype_parse(entry_text(one, "dtype"), &dtype, NULL) || !spec->signatures[dtype])
        return false;
    const struct signature *signature = spec->signatures[dtype];
    json_auto_t *shape = json_deep_copy(entry_get(one, "shape"));
    int first = g_rand_int_range(random, 0, 1 << 20);
    bool moved = false;
    for (int i = 0; i < signature->axis_count && !(moved && kind == AXIS_FIXED); i++) {
        const struct axis *axis = &signature->axes[(first + i) % signature->axis_count];
        moved |= axis->kind == kind && move_axis(signature, axis, cases, shape, random);
    }
    if (moved)
        json_array_append_new(drawn,
                              json_pack("{ss sO ss}", "dtype", dtype_info(dtype)->name, "shape",
                                        shape, "role", kind == AXIS_FIXED ? "probe" : "unseen"));
    return moved;
}

json_t *unseen_cases(const struct spec *spec, const json_t *cases, uint64_t seed)
{
    g_autoptr(GRand) random = g_rand_new_with_seed((guint32)(seed ^ seed >> 32));
    json_t *drawn = json_array();
    json_auto_t *probed = json_object();
    size_t count = json_array_size(cases), first = g_rand_int(random);
    for (size_t i = 0; i < count; i++)
        add_moved(spec, cases, json_array_get(cases, i), AXIS_DYNAMIC, random, drawn);
    for (size_t i = 0; i < count; i++) {
        const json_t *one = json_array_get(cases, (first + i) % count);
        if (!json_object_get(probed, entry_text(one, "dtype")) &&
            add_moved(spec, cases, one, AXIS_FIXED, random, drawn))
            json_object_set_new(probed, entry_text(one, "dtype"), json_true());
    }
    return drawn;
}
