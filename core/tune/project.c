#include "tune/project.h"
#include "cache/entry.h"
#include "cache/survey.h"
#include "spec/document.h"

bool project_exists(void)
{
    return g_file_test(PROJECT_FILE, G_FILE_TEST_EXISTS);
}

static struct document *load(ako_error *err)
{
    g_autoptr(document_t) document = document_load(PROJECT_FILE, err);
    return document && node_check_map(document->root, (const char *[]){"cache", "ops", NULL}, err)
               ? g_steal_pointer(&document)
               : NULL;
}

struct cache *project_open_cache(const char *path, bool must_exist, ako_error *err)
{
    g_autoptr(document_t) document = NULL;
    if (!path && project_exists()) {
        document = load(err);
        const struct node *node = document ? node_get(document->root, "cache") : NULL;
        if (!document || (node && !node_text(node, &path, err)))
            return NULL;
    }
    return (must_exist ? cache_open_existing : cache_open)(path && *path ? path : NULL, err);
}

/* Adds a copy of each text of a node that is one or a list. */
static bool add_texts(const struct node *node, GPtrArray *texts, ako_error *err)
{
    const char *text = NULL;
    for (int i = 0; i < node_length(node); i++) {
        if (!node_text(node_item(node, i), &text, err))
            return false;
        g_ptr_array_add(texts, g_strdup(text));
    }
    return true;
}

static GPtrArray *texts_new(void)
{
    return g_ptr_array_new_null_terminated(0, g_free, true);
}

static char *const *texts_or_null(const GPtrArray *texts)
{
    return texts->len ? (char *const *)texts->pdata : NULL;
}

/* Adds, as --shape takes it, each combination of the mapping's values from its pair `first` on. */
static bool add_product(const struct node *map, int first, const char *start, GPtrArray *shapes,
                        ako_error *err)
{
    if (first == map->count) {
        g_ptr_array_add(shapes, g_strdup(start));
        return shapes->len <= MAX_SHAPES || fail_at(err, map, "more than %d shapes", MAX_SHAPES);
    }
    g_autoptr(GPtrArray) values = texts_new();
    if (!add_texts(map->values[first], values, err))
        return false;
    for (unsigned i = 0; i < values->len; i++) {
        g_autofree char *longer = g_strdup_printf("%s%s%s=%s", start, first ? "," : "",
                                                  map->keys[first]->text, (char *)values->pdata[i]);
        if (!add_product(map, first + 1, longer, shapes, err))
            return false;
    }
    return values->len > 0 ||
           fail_at(err, map->keys[first], "'%s' has no value", map->keys[first]->text);
}

static bool read_shapes(const struct node *node, GPtrArray *sets, GPtrArray *shapes, ako_error *err)
{
    for (int i = 0; i < node_length(node); i++) {
        const struct node *item = node_item(node, i);
        bool is_shape = item->kind == NODE_TEXT && strchr(item->text, '=');
        if (item->kind == NODE_MAP ? !add_product(item, 0, "", shapes, err)
                                   : !add_texts(item, is_shape ? shapes : sets, err))
            return false;
    }
    return true;
}

/* `item` is a mapping, or just the op. */
static bool add_op(struct agenda *agenda, const struct node *item, bool emulated, ako_error *err)
{
    static const char *const keys[] = {"op", "dtypes", "shapes", "variants", "timing", NULL};
    static const char *const modes[] = {"lone", "chained", NULL};
    const struct node *op = item, *timing = node_get(item, "timing");
    g_autoptr(GPtrArray) dtypes = texts_new(), sets = texts_new(), shapes = texts_new(),
                         variants = texts_new();
    struct agenda_request request = {0};
    if ((item->kind != NODE_TEXT &&
         (!node_check_map(item, keys, err) || !node_need(item, "op", "NAME", &op, err))) ||
        !node_text(op, &request.op, err) || !add_texts(node_get(item, "dtypes"), dtypes, err) ||
        !read_shapes(node_get(item, "shapes"), sets, shapes, err) ||
        !add_texts(node_get(item, "variants"), variants, err))
        return false;
    request =
        (struct agenda_request){request.op,          texts_or_null(dtypes),   texts_or_null(shapes),
                                texts_or_null(sets), texts_or_null(variants), .chained = false};
    for (int i = 0, mode = 0; i < MAX(node_length(timing), 1); i++) {
        if (node_length(timing) && !node_choice(node_item(timing, i), "timing", modes, &mode, err))
            return false;
        request.chained = mode == 1;
        if (!agenda_add(agenda, &request, emulated, err))
            return fail_in(err, item);
    }
    return true;
}

bool project_add_cases(struct agenda *agenda, bool emulated, ako_error *err)
{
    g_autoptr(document_t) document = load(err);
    const struct node *ops = NULL;
    if (!document || !node_need(document->root, "ops", "[NAME]", &ops, err))
        return false;
    for (int i = 0; i < node_length(ops); i++)
        if (!add_op(agenda, node_item(ops, i), emulated, err))
            return false;
    return node_length(ops) > 0 || fail_at(err, ops, "'ops' lists no op");
}

bool project_drop_superseded(struct cache *cache, ako_error *err)
{
    g_autoptr(survey) specs = survey_new(cache);
    json_auto_t *keys = json_array();
    for (size_t i = 0; i < json_array_size(cache_entries(cache)); i++) {
        const json_t *entry = json_array_get(cache_entries(cache), i);
        const struct spec *spec = survey_spec(specs, entry);
        if (!spec || g_str_equal(spec->meaning, entry_text(entry, "key.meaning")))
            continue;
        json_auto_t *successor = json_copy(entry_get(entry, "key"));
        json_object_set_new(successor, "meaning", json_string(spec->meaning));
        if (cache_find(cache, successor))
            json_array_append(keys, entry_get(entry, "key"));
    }
    return !json_array_size(keys) || cache_update(cache, NULL, keys, err);
}
