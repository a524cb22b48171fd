/* What plan.c and bind.c need of tensor maps. */
#pragma once
#include "plan/plan.h"

/* `map` starts zeroed, and needs map_clear after a failure too. */
bool map_parse(const struct plan *plan, const json_t *json, struct plan_map *map, ako_error *err);
void map_clear(struct plan_map *map);
/* AKO_RULED_OUT if the copy engine cannot describe this call's tensor. Scratch gets no address. */
bool map_bind(const struct plan *plan, const struct plan_map *map, const struct call *call,
              struct tensor_map *bound, ako_error *err);
