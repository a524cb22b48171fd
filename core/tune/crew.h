/* Several workers, here or behind a launcher, each of which tunes whole cases on one device.
 *
 * Each model of device has a queue of its own, which its workers share. A lost worker's case goes
 * back to the queue, and the worker is started again. */
#pragma once
#include "tune/agenda.h"

enum { MAX_WORKERS = 256 };

struct crew_event {
    enum {
        CREW_MODEL,  /* the first worker of a model is ready: crew_add its cases now */
        CREW_ENTRY,  /* `item` was tuned */
        CREW_ERROR,  /* `item` could not be */
        CREW_NOTICE, /* a worker was lost, or did not start */
        CREW_END,    /* `err` has a status if something was left undone */
    } kind;
    const struct device_info *device; /* these two of a CREW_MODEL */
    const char *compiler;
    struct agenda_item *item;
    json_t *entry;    /* as from tune_case, or JSON's null; the caller owns it */
    int64_t start_us; /* when `item` was handed out */
    ako_error err;
};

typedef struct crew crew;

/* Starts `count` workers for each device of options->device ("cuda:0,cuda:1") behind each of
 * `launchers` (commands, NULL-terminated), or here if that is NULL. `options` must outlive the crew. */
crew *crew_start(const struct tune_options *options, char *const *launchers, int count,
                 ako_error *err);
/* Ends the workers, and through their launchers what those started. */
void crew_stop(crew *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(crew, crew_stop)
int crew_size(const crew *self);

/* `item` must outlive the crew. If it is current, a worker rebuilds its binaries and gives a null
 * entry, and tunes it only if that fails. */
void crew_add(crew *self, const char *model, struct agenda_item *item);
/* Waits for the next event. What it points to lasts until the next call. */
struct crew_event crew_next(crew *self);
