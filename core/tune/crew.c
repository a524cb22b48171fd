#include "tune/crew.h"
#include "base/child.h"
#include "base/paths.h"
#include "cache/entry.h"
#include "tune/remote.h"

enum { RESTARTS = 2, LOSSES_A_CASE = 3, SILENCE_S = 60, POLL_US = 5000, FAREWELL_US = 5000000 };

/* One launcher with one device. Its workers may wait in a queue, but at least one must come. */
struct source {
    GStrv argv;
    char *device, *name;
    bool has_answered;
};

struct member {
    struct source *source;
    struct child *child; /* NULL once it is given up */
    enum { MEMBER_QUEUED, MEMBER_OPENING, MEMBER_READY } state;
    struct device_info device;
    char compiler[64];
    struct agenda_item *item;
    int64_t heard_us, start_us;
    int restarts;
};

struct crew {
    const struct tune_options *options;
    GPtrArray *sources;
    struct member *members;
    int size;
    GHashTable *queues; /* of items, by model */
    GHashTable *losses; /* by item: how many workers were lost over it */
    double silence_s;
};

static void source_free(void *data)
{
    struct source *source = data;
    g_strfreev(source->argv);
    g_free(source->device);
    g_free(source->name);
    g_free(source);
}

/* ssh hands its words to a shell; other launchers run them as they are. */
static GStrv command_behind(char **launcher)
{
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_autofree char *program = paths_program(), *quoted = g_shell_quote(program);
    bool has_shell = false;
    if (launcher)
        g_strv_builder_add_many(words, program, "internal-launch", NULL);
    for (; launcher && *launcher; launcher++) {
        has_shell |= g_str_equal(*launcher, "ssh") || g_str_has_suffix(*launcher, "/ssh");
        g_strv_builder_add(words, *launcher);
    }
    g_strv_builder_add_many(words, has_shell ? quoted : program, "internal-tuner", NULL);
    return g_strv_builder_end(words);
}

static bool add_sources(crew *self, const char *launcher, ako_error *err)
{
    g_auto(GStrv) words = NULL, devices = g_strsplit(self->options->device, ",", -1);
    g_autoptr(GError) error = NULL;
    if (launcher && !g_shell_parse_argv(launcher, NULL, &words, &error))
        return fail(err, AKO_BAD_INPUT, "--launcher takes a command: %s", error->message);
    if (!g_regex_match_simple("^(cpu|cuda(:\\d+)?)(, *(cpu|cuda(:\\d+)?|\\d+))*$",
                              self->options->device, 0, 0))
        return fail(err, AKO_BAD_INPUT, "--device takes cpu, cuda or cuda:0,cuda:1, not '%s'",
                    self->options->device);
    for (char **device = devices; *device; device++) {
        struct source *source = g_new0(struct source, 1);
        source->argv = command_behind(words);
        source->device =
            g_strconcat(g_ascii_isdigit(*g_strstrip(*device)) ? "cuda:" : "", *device, NULL);
        source->name = launcher ? g_strdup_printf("%s behind '%s'", source->device, launcher)
                                : g_strdup(source->device);
        g_ptr_array_add(self->sources, source);
    }
    return true;
}

static bool member_start(const crew *self, struct member *member, ako_error *err)
{
    member->state = MEMBER_QUEUED;
    member->child = child_start((const char *const *)member->source->argv, err);
    json_auto_t *opening = remote_opening(self->options, member->source->device);
    if (member->child)
        child_send(member->child, opening);
    return member->child != NULL;
}

crew *crew_start(const struct tune_options *options, char *const *launchers, int count,
                 ako_error *err)
{
    g_autoptr(crew) self = g_new0(crew, 1);
    const char *setting = g_getenv("AKO_WORKER_TIMEOUT");
    double set_s = setting ? g_ascii_strtod(setting, NULL) : 0;
    *self = (crew){.options = options,
                   .sources = g_ptr_array_new_with_free_func(source_free),
                   .queues = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
                                                   (GDestroyNotify)g_queue_free),
                   .losses = g_hash_table_new(NULL, NULL),
                   .silence_s = set_s > 0 ? set_s : SILENCE_S};
    for (int i = 0; i == 0 || (launchers && launchers[i]); i++)
        if (!add_sources(self, launchers ? launchers[i] : NULL, err))
            return NULL;
    if (count < 1 || count > MAX_WORKERS / (int)self->sources->len) {
        error_set(err, AKO_BAD_INPUT, "--workers takes 1 or more, up to %d in all", MAX_WORKERS);
        return NULL;
    }
    self->size = count * (int)self->sources->len;
    self->members = g_new0(struct member, self->size);
    for (int i = 0; i < self->size; i++) {
        self->members[i].source = self->sources->pdata[i % self->sources->len];
        if (!member_start(self, &self->members[i], err))
            return NULL;
    }
    return g_steal_pointer(&self);
}

/* An idle worker is asked to leave, so that its scheduler sees a job that ended well. */
void crew_stop(crew *self)
{
    json_auto_t *farewell = json_object();
    for (int i = 0; i < self->size; i++) {
        struct member *member = &self->members[i];
        if (member->state != MEMBER_READY || member->item)
            g_clear_pointer(&member->child, child_stop);
        if (member->child)
            child_send(member->child, farewell);
    }
    int64_t deadline_us = g_get_monotonic_time() + FAREWELL_US;
    for (int i = 0; i < self->size; i++) {
        json_t *message = NULL;
        while (self->members[i].child &&
               child_receive(self->members[i].child,
                             (double)(deadline_us - g_get_monotonic_time()) / 1e6, &message,
                             NULL) == CHILD_ANSWERED)
            json_decref(message);
        child_stop(self->members[i].child);
    }
    g_free(self->members);
    g_ptr_array_unref(self->sources);
    g_hash_table_unref(self->queues);
    g_hash_table_unref(self->losses);
    g_free(self);
}

int crew_size(const crew *self)
{
    return self->size;
}

void crew_add(crew *self, const char *model, struct agenda_item *item)
{
    g_queue_push_tail(g_hash_table_lookup(self->queues, model), item);
}

/* event->err says why. A worker that never got ready, or that gave up by itself, would do so again. */
static void lose(crew *self, struct member *member, bool restarts, struct crew_event *event)
{
    struct agenda_item *item = g_steal_pointer(&member->item);
    int losses = GPOINTER_TO_INT(g_hash_table_lookup(self->losses, item)) + restarts;
    bool was_ready = member->state == MEMBER_READY;
    event->kind = item && losses == LOSSES_A_CASE ? CREW_ERROR : CREW_NOTICE;
    event->err.status = AKO_UNAVAILABLE;
    error_prefix(&event->err, "%sthe worker for %s %s: ",
                 event->kind == CREW_ERROR ? "given up, as for the third time " : "",
                 member->source->name, was_ready ? "was lost" : "did not start");
    if (item)
        g_hash_table_insert(self->losses, item, GINT_TO_POINTER(losses));
    if (item && event->kind == CREW_NOTICE)
        g_queue_push_head(g_hash_table_lookup(self->queues, member->device.name), item);
    g_clear_pointer(&member->child, child_stop);
    if (event->kind == CREW_ERROR)
        member->restarts = 0; /* the case was to blame */
    if (restarts && was_ready && member->restarts++ < RESTARTS)
        member_start(self, member, NULL);
}

/* Each of these returns whether it made an event. */
static bool welcome(crew *self, struct member *member, const json_t *message,
                    struct crew_event *event)
{
    bool is_second = member->state == MEMBER_READY;
    if (is_second)
        error_set(
            &event->err, AKO_BAD_INPUT,
            "its launcher started several processes; make it start one, as 'srun --ntasks=1' does");
    if (is_second ||
        !device_info_from_json(entry_get(message, "device"), &member->device, &event->err)) {
        lose(self, member, false, event);
        return true;
    }
    g_strlcpy(member->compiler, entry_text(message, "compiler"), sizeof member->compiler);
    member->state = MEMBER_READY;
    member->source->has_answered = true;
    if (g_hash_table_contains(self->queues, member->device.name))
        return false;
    g_hash_table_insert(self->queues, g_strdup(member->device.name), g_queue_new());
    *event =
        (struct crew_event){CREW_MODEL, .device = &member->device, .compiler = member->compiler};
    return true;
}

static bool take_message(crew *self, struct member *member, const json_t *message,
                         struct crew_event *event)
{
    member->heard_us = g_get_monotonic_time();
    member->state = MAX(member->state, MEMBER_OPENING);
    if (entry_get(message, "device"))
        return welcome(self, member, message, event);
    if (member->item && entry_get(message, "entry")) {
        event->kind = CREW_ENTRY;
        event->entry = json_incref(entry_get(message, "entry"));
    } else if (entry_get(message, "error")) {
        event->kind = CREW_ERROR;
        error_set(&event->err, (ako_status)entry_number(message, "status"), "%s",
                  entry_text(message, "error"));
        if (!member->item || event->err.status == AKO_UNAVAILABLE)
            lose(self, member, false, event);
    } else {
        return false;
    }
    member->item = NULL;
    return true;
}

static bool attend(crew *self, struct member *member, struct crew_event *event)
{
    if (member->state == MEMBER_READY && !member->item &&
        (member->item = g_queue_pop_head(g_hash_table_lookup(self->queues, member->device.name)))) {
        json_auto_t *request = remote_request(member->item);
        member->start_us = g_get_monotonic_time();
        child_send(member->child, request);
    }
    *event = (struct crew_event){.item = member->item, .start_us = member->start_us};
    json_auto_t *message = NULL;
    enum child_outcome outcome = child_receive(member->child, 0, &message, &event->err);
    if (outcome == CHILD_ANSWERED)
        return take_message(self, member, message, event);
    double silent_s = (double)(g_get_monotonic_time() - member->heard_us) / 1e6;
    if (outcome == CHILD_TIMED_OUT &&
        (member->state == MEMBER_QUEUED || silent_s < self->silence_s))
        return false;
    if (outcome == CHILD_TIMED_OUT)
        error_set(&event->err, AKO_UNAVAILABLE, "silent for %.0f s", silent_s);
    lose(self, member, true, event);
    return true;
}

static unsigned count_waiting(const crew *self, const char *model)
{
    g_autoptr(GList) queues = g_hash_table_get_values(self->queues);
    unsigned count = 0;
    for (GList *link = queues; link; link = link->next)
        if (!model || link->data == g_hash_table_lookup(self->queues, model))
            count += g_queue_get_length(link->data);
    return count;
}

static bool can_go_on(const crew *self)
{
    for (const struct member *member = self->members; member < self->members + self->size;
         member++) {
        bool is_ready = member->state == MEMBER_READY;
        if (member->child && (member->item || !member->source->has_answered ||
                              count_waiting(self, is_ready ? member->device.name : NULL)))
            return true;
    }
    return false;
}

static struct crew_event ending(const crew *self)
{
    struct crew_event event = {.kind = CREW_END};
    for (unsigned i = 0; i < self->sources->len; i++) {
        const struct source *source = self->sources->pdata[i];
        if (!source->has_answered)
            error_set(&event.err, AKO_UNAVAILABLE, "no worker started for %s; the reason is above",
                      source->name);
    }
    if (count_waiting(self, NULL))
        error_set(&event.err, AKO_UNAVAILABLE,
                  "no worker is left for %u of the cases; the others are stored, and the same "
                  "command resumes",
                  count_waiting(self, NULL));
    return event;
}

struct crew_event crew_next(crew *self)
{
    struct crew_event event;
    for (; can_go_on(self); g_usleep(POLL_US))
        for (int i = 0; i < self->size; i++)
            if (self->members[i].child && attend(self, &self->members[i], &event))
                return event;
    return ending(self);
}
