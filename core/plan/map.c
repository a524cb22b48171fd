/* Tensor maps: reading them, and applying them to a call. */
#include "plan/map.h"
#include "plan/fields.h"
#include <inttypes.h>
#include <string.h>

enum { MAP_ALIGN_BYTES = 16 };

static bool parse_list(const struct plan *plan, const json_t *json, const char *key, int count,
                       struct expr **exprs, ako_error *err)
{
    const json_t *list = json_object_get(json, key),
                 *params = json_object_get(plan->json, "params");
    if (json_array_size(list) != (size_t)count)
        return fail(err, AKO_BAD_INPUT, "'%s' needs %d items", key, count);
    for (int i = 0; i < count; i++)
        if (!signature_expr_json(plan->signature, params, json_array_get(list, i), false, &exprs[i],
                                 err))
            return fail_within(err, "%s: ", key);
    return true;
}

bool map_parse(const struct plan *plan, const json_t *json, struct plan_map *map, ako_error *err)
{
    const char *tensor = field_text(json, "of");
    map->name = field_text(json, "name");
    map->tensor = tensor ? signature_tensor(plan->signature, tensor) : -1;
    map->scratch = tensor ? plan_scratch_index(plan, tensor) : -1;
    map->rank = (int)json_array_size(json_object_get(json, "sizes"));
    if (!map->name || (map->tensor < 0 && map->scratch < 0) || map->rank < 1 ||
        map->rank > MAX_MAP_RANK)
        return fail(err, AKO_BAD_INPUT, "it needs a name, a tensor and 1 to %d sizes",
                    MAX_MAP_RANK);
    enum dtype dtype =
        map->tensor < 0 ? plan->signature->dtype : plan->signature->tensors[map->tensor].dtype;
    map->element_bytes = (dtype_info(dtype)->bits + 7) / 8;
    return parse_list(plan, json, "sizes", map->rank, map->sizes, err) &&
           parse_list(plan, json, "strides", map->rank - 1, map->strides, err) &&
           parse_list(plan, json, "box", map->rank, map->box, err) &&
           parse_list(plan, json, "swizzle", 1, &map->swizzle, err);
}

void map_clear(struct plan_map *map)
{
    for (int i = 0; i < MAX_MAP_RANK; i++) {
        expr_free(map->sizes[i]);
        expr_free(map->strides[i]);
        expr_free(map->box[i]);
    }
    expr_free(map->swizzle);
}

static bool bind_dimension(const struct plan *plan, const struct plan_map *map, int outer,
                           const struct call *call, struct tensor_map *bound, ako_error *err)
{
    int inner = map->rank - 1 - outer;
    int64_t size, box, stride = 0;
    if (!plan_evaluate(plan, map->sizes[outer], call, "a size", 1, UINT32_MAX, &size, err) ||
        !plan_evaluate(plan, map->box[outer], call, "a side of the box", 1, 256, &box, err) ||
        (inner > 0 && !plan_evaluate(plan, map->strides[outer], call, "a stride", 0,
                                     ((INT64_C(1) << 40) - 1) / map->element_bytes, &stride, err)))
        return false;
    bound->sizes[inner] = (uint64_t)size;
    bound->box[inner] = (uint32_t)box;
    if (inner > 0)
        bound->stride_bytes[inner - 1] = (uint64_t)(stride * map->element_bytes);
    return stride * map->element_bytes % MAP_ALIGN_BYTES == 0 ||
           fail(err, AKO_FAULT, "the stride '%s' is not a multiple of 16 bytes",
                expr_text(map->strides[outer]));
}

static bool bind_map(const struct plan *plan, const struct plan_map *map, const struct call *call,
                     struct tensor_map *bound, ako_error *err)
{
    int64_t swizzle;
    *bound =
        (struct tensor_map){.address = map->tensor < 0 ? 0 : call->tensors[map->tensor].address,
                            .rank = (uint8_t)map->rank,
                            .element_bytes = (uint8_t)map->element_bytes};
    if (call->sm < 90 || (map->tensor >= 0 && call->tensors[map->tensor].align < MAP_ALIGN_BYTES))
        return fail(err, AKO_FAULT, "it needs sm_90, and a tensor that is aligned to 16 bytes");
    for (int i = 0; i < map->rank; i++)
        if (!bind_dimension(plan, map, i, call, bound, err))
            return false;
    if (!plan_evaluate(plan, map->swizzle, call, "swizzle", 0, 128, &swizzle, err))
        return false;
    bound->swizzle_bytes = (uint8_t)swizzle;
    int64_t row_bytes = (int64_t)bound->box[0] * map->element_bytes;
    if (swizzle != 0 && swizzle != 32 && swizzle != 64 && swizzle != 128)
        return fail(err, AKO_FAULT, "swizzle is %" PRId64 "; use 0, 32, 64 or 128", swizzle);
    if (row_bytes % MAP_ALIGN_BYTES != 0 || (swizzle && row_bytes > swizzle))
        return fail(err, AKO_FAULT,
                    "a row of the box is %" PRId64
                    " bytes; it must be a multiple of 16, and no wider than a swizzle",
                    row_bytes);
    return true;
}

bool map_bind(const struct plan *plan, const struct plan_map *map, const struct call *call,
              struct tensor_map *bound, ako_error *err)
{
    if (bind_map(plan, map, call, bound, err))
        return true;
    if (err)
        err->status = AKO_RULED_OUT;
    return fail_within(err, "tensor map '%s': ", map->name);
}
