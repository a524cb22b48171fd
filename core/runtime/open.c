/* Opens and closes caches and their ops. */
#include "runtime/runtime.h"
#include <string.h>
#include <sys/stat.h>

static bool keep_path(const char *path, char **kept, ako_error *err)
{
    return !path || (*kept = program_absolute_path(path)) || error_no_memory(err);
}

static bool configure(ako_cache *cache, const ako_options *options, ako_error *err)
{
    struct stat folder;
    if ((unsigned)options->on_miss > AKO_MISS_FAIL)
        return fail(err, AKO_BAD_INPUT, "unknown miss policy %d", (int)options->on_miss);
    if (options->cache && options->bundle)
        return fail(err, AKO_BAD_INPUT, "give a cache or a bundle, not both");
    if (options->bundle && (stat(options->bundle, &folder) != 0 || !S_ISDIR(folder.st_mode)))
        return fail(err, AKO_BAD_INPUT, "%s is not a folder; 'ako export --bundle' writes one",
                    options->bundle);
    cache->on_miss = options->on_miss;
    cache->chained = options->chained;
    cache->cpu = options->cpu;
    return keep_path(options->cache, &cache->file, err) &&
           keep_path(options->bundle, &cache->bundle, err) &&
           keep_path(options->record, &cache->record, err) &&
           ((cache->program = program_find(options->program)) || error_no_memory(err));
}

ako_cache *ako_open(const ako_options *options, ako_error *err)
{
    ako_cache *cache = malloc(sizeof *cache);
    if (!cache) {
        error_no_memory(err);
        return NULL;
    }
    *cache = (ako_cache){.lock = PTHREAD_MUTEX_INITIALIZER};
    if (configure(cache, options ? options : &(ako_options){0}, err))
        return cache;
    ako_close(cache);
    return NULL;
}

static void op_free(ako_op *op)
{
    for (struct shelf *shelf = op->shelves, *next; shelf; shelf = next) {
        next = shelf->next;
        shelf_free(shelf);
    }
    for (int i = 0; i < DTYPE_COUNT; i++)
        signature_free(op->signatures[i]);
    json_decref(op->catalog);
    json_decref(op->recorded);
    free(op->description);
    free(op->source);
    free(op);
}

void ako_close(ako_cache *cache)
{
    if (!cache)
        return;
    for (ako_op *op = cache->ops, *next; op; op = next) {
        next = op->next;
        op_free(op);
    }
    free(cache->file);
    free(cache->bundle);
    free(cache->program);
    free(cache->record);
    free(cache);
}

static bool are_alike(const struct signature *a, const struct signature *b)
{
    bool ok = a->axis_count == b->axis_count && a->tensor_count == b->tensor_count;
    for (int i = 0; ok && i < a->tensor_count; i++)
        ok = a->tensors[i].rank == b->tensors[i].rank;
    return ok;
}

static bool read_signatures(ako_op *op, ako_error *err)
{
    const json_t *list = json_object_get(op->catalog, "signatures");
    for (size_t i = 0; i < json_array_size(list); i++) {
        struct signature *signature = signature_parse(json_array_get(list, i), err);
        if (!signature)
            return false;
        if (op->signatures[signature->dtype] || (op->any && !are_alike(op->any, signature))) {
            signature_free(signature);
            return fail(err, AKO_BAD_INPUT, "the signatures of %s disagree", op->source);
        }
        op->signatures[signature->dtype] = signature;
        op->any = op->any ? op->any : signature;
    }
    return op->any || fail(err, AKO_BAD_INPUT, "%s has no signature", op->source);
}

static int first_typed_tensor(const ako_op *op)
{
    for (int i = 0; i < op->any->tensor_count; i++)
        for (int dtype = 0; dtype < DTYPE_COUNT; dtype++)
            if (op->signatures[dtype] &&
                op->signatures[dtype]->tensors[i].dtype != op->any->tensors[i].dtype)
                return i;
    return -1;
}

static bool describe(ako_op *op, ako_error *err)
{
    json_auto_t *json = json_deep_copy(op->any->json);
    json_t *dtypes = json_array();
    for (int dtype = 0; dtype < DTYPE_COUNT; dtype++)
        if (op->signatures[dtype])
            json_array_append_new(dtypes, json_string(dtype_info(dtype)->name));
    json_object_set_new(json, "dtypes", dtypes);
    json_object_set(json, "summary", json_object_get(op->catalog, "summary"));
    json_object_set(json, "meaning", json_object_get(op->catalog, "meaning"));
    json_object_set_new(json, "typed_tensor", json_integer(op->typed_tensor));
    op->description = json_dumps(json, 0);
    op->recorded = json_object();
    return (op->description && op->recorded) || error_no_memory(err);
}

static void index_operands(ako_op *op)
{
    for (int i = 0; i < op->any->tensor_count; i++)
        op->packed_tensors |= (op->any->tensors[i].packing != NULL) << i;
    for (int i = 0; i < op->any->scalar_count; i++)
        op->integer_scalars |= (op->any->scalars[i].dtype != DTYPE_FP32) << i;
    const json_t *may_be_empty = json_object_get(op->catalog, "may_be_empty");
    for (int i = 0; i < op->any->axis_count; i++)
        op->may_be_empty |= json_is_true(json_object_get(may_be_empty, op->any->axes[i].name)) << i;
}

static ako_op *op_load(ako_cache *cache, const char *source, ako_error *err)
{
    ako_op *op = malloc(sizeof *op);
    if (!op) {
        error_no_memory(err);
        return NULL;
    }
    *op = (ako_op){.cache = cache,
                   .source = strdup(source),
                   .miss_lock = PTHREAD_MUTEX_INITIALIZER,
                   .lock = PTHREAD_MUTEX_INITIALIZER};
    if ((op->source || error_no_memory(err)) && (op->catalog = program_catalog(op, NULL, err)) &&
        read_signatures(op, err)) {
        op->typed_tensor = first_typed_tensor(op);
        axes_index(op);
        index_operands(op);
        if (describe(op, err))
            return op;
    }
    op_free(op);
    return NULL;
}

/* A path is made absolute, so that it outlives a change of directory and is never taken for a flag.
 * A bundle knows a spec by its file's name. */
static char *source_of(const ako_cache *cache, const char *name)
{
    if (cache->bundle) {
        const char *base = strrchr(name, '/') ? strrchr(name, '/') + 1 : name;
        return strndup(base, strcspn(base, "."));
    }
    return strpbrk(name, "/.") || name[0] == '-' ? program_absolute_path(name) : strdup(name);
}

ako_op *ako_get_op(ako_cache *cache, const char *name, ako_error *err)
{
    if (!cache || !name) {
        error_set(err, AKO_BAD_INPUT, "ako_get_op needs an open cache and a name");
        return NULL;
    }
    autofree char *source = source_of(cache, name);
    if (!source) {
        error_no_memory(err);
        return NULL;
    }
    pthread_mutex_lock(&cache->lock);
    ako_op *op = cache->ops;
    while (op && strcmp(op->source, source) != 0)
        op = op->next;
    if (!op && (op = op_load(cache, source, err))) {
        op->next = cache->ops;
        cache->ops = op;
    }
    pthread_mutex_unlock(&cache->lock);
    return op;
}

const char *ako_op_json(const ako_op *op)
{
    return op->description;
}
