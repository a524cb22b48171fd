#include "tune/rebuild.h"
#include "cache/entry.h"
#include "compile/compile.h"

bool rebuild_is_needed(const json_t *entry)
{
    return !store_has_binary(entry_text(entry, "winner.plan.binary")) ||
           (entry_get(entry, "own.winner") &&
            !store_has_binary(entry_text(entry, "own.winner.plan.binary")));
}

bool rebuild_binaries(struct tuner *tuner, struct agenda *agenda, const struct agenda_item *item)
{
    if (!tuner_rebuild(tuner, &item->tuned, entry_text(item->stored, "winner.plan.binary")))
        return false;
    const json_t *kernel = entry_get(item->stored, "own.winner");
    if (!kernel)
        return true;
    struct tune_case own = item->tuned;
    own.reference_holds = g_str_equal(entry_text(kernel, "variant"), "reference");
    own.holder_params = entry_get(kernel, "params");
    own.holder = json_is_object(own.holder_params)
                     ? agenda_find_variant(agenda, item, entry_text(kernel, "source"), NULL)
                     : NULL;
    return tuner_rebuild(tuner, &own, entry_text(kernel, "plan.binary"));
}
