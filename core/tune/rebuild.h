/* Gets a stored decision's binaries back into the store: its winner's, and its own kernel's. */
#pragma once
#include "tune/agenda.h"

/* Whether this machine's store lacks one of them, or holds it damaged. */
bool rebuild_is_needed(const json_t *entry);
/* False if compiling does not give the bytes that were validated, so that the item must be tuned. */
bool rebuild_binaries(struct tuner *tuner, struct agenda *agenda, const struct agenda_item *item);
