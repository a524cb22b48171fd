#include "campaign/judge.h"
#include "cache/entry.h"
#include "campaign/unseen.h"
#include "spec/real_inputs.h"
#include "tune/crew.h"
#include "tune/sides.h"

struct session {
    const charter *frozen;
    const struct venue *venue;
    const struct hearing *hearing;
    const char *folder;
    struct tune_options options;
    struct agenda *agenda; /* its items are in step with `cases` */
    json_t *cases, *judgement;
    GPtrArray *paths; /* of all sides' variants */
    bool has_model;
};

uint64_t judge_fresh_seed(void)
{
    g_autoptr(GRand) random = g_rand_new(); /* seeded by the system */
    return (uint64_t)g_rand_int(random) << 20 ^ g_rand_int(random);
}

static bool write_side(struct session *session, const char *side, const json_t *bundle,
                       ako_error *err)
{
    json_auto_t *labelled = bundle_label(bundle, side);
    g_autofree char *folder = g_build_filename(session->folder, side, NULL);
    files_each (labelled, name, text)
        if (bundle_is_variant(name))
            g_ptr_array_add(session->paths, g_build_filename(folder, name, NULL));
    return files_write(folder, labelled, err);
}

/* Messages then name the files as their author knows them. */
static void tidy_reason(const struct session *session)
{
    g_autofree char *folder = g_strconcat(session->folder, "/", NULL);
    g_autoptr(GString) reason = g_string_new(entry_text(session->judgement, "reason"));
    g_string_replace(reason, folder, "", 0);
    g_string_replace(reason, SIDE_VARIANT "/" SIDE_VARIANT ".", SIDE_VARIANT "/", 0);
    json_string_set(entry_get(session->judgement, "reason"), reason->str);
}

/* The variant's files are loaded alone first, so that a fault in them is told from any other. */
static bool is_well_formed(struct session *session, const struct spec *spec)
{
    ako_error why = {0};
    for (guint i = 0; i < session->paths->len && !why.status; i++) {
        g_autoptr(variant_t) variant = variant_load(spec, session->paths->pdata[i], &why);
        if (variant)
            bundle_check_flags(variant, &why);
    }
    if (why.status)
        score_void(session->judgement, "malformed", why.message);
    return !why.status;
}

static void list_cases(struct session *session, const struct spec *spec)
{
    const struct hearing *hearing = session->hearing;
    session->cases = json_deep_copy(entry_get(session->frozen->terms, "cases"));
    for (size_t i = 0; i < json_array_size(session->cases); i++)
        json_object_set_new(json_array_get(session->cases, i), "role",
                            json_string(hearing->scope == HEARING_OPENING ? "opening" : "listed"));
    if (hearing->scope != HEARING_WITH_UNSEEN)
        return;
    json_auto_t *unseen = unseen_cases(spec, session->cases, hearing->seed);
    json_array_extend(session->cases, unseen);
}

static bool add_items(struct session *session, const struct spec *spec, ako_error *err)
{
    for (size_t i = 0; i < json_array_size(session->cases); i++) {
        const json_t *one = json_array_get(session->cases, i);
        enum dtype dtype = DTYPE_FP32;
        struct call call;
        if (!dtype_parse(entry_text(one, "dtype"), &dtype, NULL) || !spec->signatures[dtype] ||
            !call_from_json(spec->signatures[dtype], entry_get(one, "shape"), &call, NULL))
            return fail(err, AKO_BAD_INPUT, "case %zu is not one that %s takes", i + 1, spec->op);
        struct agenda_item *item = g_new0(struct agenda_item, 1);
        item->tuned = (struct tune_case){spec, dtype, json_incref(entry_get(one, "shape")),
                                         .whole = json_is_true(entry_get(one, "whole")),
                                         .challenger = SIDE_VARIANT};
        item->variant_paths = g_strdupv((char **)session->paths->pdata);
        item->chained = session->options.chained;
        g_ptr_array_add(session->agenda->items, item);
    }
    return true;
}

static bool prepare(struct session *session, ako_error *err)
{
    const struct hearing *hearing = session->hearing;
    g_autofree char *path = g_build_filename(session->folder, "spec.yaml", NULL);
    g_autoptr(spec_t) bare =
        files_write_one(session->folder, "spec.yaml", session->frozen->spec, err)
            ? spec_load(path, NULL, err)
            : NULL;
    if (!bare || !write_side(session, SIDE_VARIANT, hearing->variant, err))
        return false;
    if (!is_well_formed(session, bare))
        return true;
    if (!write_side(session, SIDE_BASELINE, hearing->baseline ?: session->frozen->baseline, err) ||
        !write_side(session, SIDE_BEST, hearing->best, err))
        return false;
    struct spec *spec = spec_load(path, (const char *const *)session->paths->pdata, err);
    if (!spec)
        return false;
    g_ptr_array_add(session->agenda->specs, spec);
    list_cases(session, spec);
    return real_inputs_open(spec, err) && add_items(session, spec, err);
}

static void notify(const struct session *session, const char *line)
{
    if (session->venue->notice)
        session->venue->notice(line);
}

/* Times from two models of card would not make one score. */
static bool enlist(struct session *session, crew *workers, const char *model, ako_error *err)
{
    const char *wanted =
        entry_text(session->has_model ? session->judgement : session->frozen->terms, "model");
    if (*wanted && !g_str_equal(wanted, model))
        return fail(err, AKO_UNAVAILABLE,
                    "the scores so far are from %s, and this device is %s; use the same model, or "
                    "another --archive",
                    wanted, model);
    session->has_model = true;
    json_object_set_new(session->judgement, "model", json_string(model));
    for (guint i = 0; i < session->agenda->items->len; i++)
        crew_add(workers, model, session->agenda->items->pdata[i]);
    return true;
}

static void take_result(struct session *session, const struct crew_event *event)
{
    json_auto_t *result = event->entry;
    guint index = 0;
    g_ptr_array_find(session->agenda->items, event->item, &index);
    const json_t *one = json_array_get(session->cases, index);
    const struct signature *signature =
        event->item->tuned.spec->signatures[event->item->tuned.dtype];
    g_autofree char *where = charter_case_text(one);
    g_autofree char *line =
        g_strdup_printf("[%u/%u] %s%s%s", index + 1, session->agenda->items->len, where,
                        result ? "" : ": ", result ? "" : event->err.message);
    struct call call;
    notify(session, line);
    /* A shape that ako drew may be one that the card or the reference cannot take. */
    bool is_excused =
        g_str_equal(entry_text(one, "role"), "probe") ||
        (g_str_equal(entry_text(one, "role"), "unseen") && event->err.status == AKO_NO_MEMORY);
    if (result && call_from_json(signature, event->item->tuned.shape, &call, NULL))
        score_add(session->judgement, one, result, score_least_bytes(signature, &call));
    else if (!is_excused)
        score_void(session->judgement, "unscored", strchr(line, ' ') + 1);
}

/* Ends at the first failure, which voids the rest. */
static bool hear(struct session *session, ako_error *err)
{
    g_autoptr(crew) workers = crew_start(&session->options, session->venue->launchers, 1, err);
    while (workers && score_passed(session->judgement)) {
        struct crew_event event = crew_next(workers);
        if (event.kind == CREW_END)
            return !event.err.status ||
                   fail(err, event.err.status, "nothing was judged, for the reason above");
        if (event.kind == CREW_NOTICE)
            notify(session, event.err.message);
        else if (event.kind != CREW_MODEL)
            take_result(session, &event);
        else if (!enlist(session, workers, event.device->name, err))
            return false;
    }
    return workers != NULL;
}

json_t *judge_bundle(const charter *frozen, const struct venue *venue,
                     const struct hearing *hearing, ako_error *err)
{
    g_autoptr(temporary_folder) folder = files_make_temporary(venue->scratch, err);
    g_autoptr(agenda_t) agenda = agenda_new();
    g_autoptr(GPtrArray) paths = g_ptr_array_new_null_terminated(0, g_free, true);
    json_auto_t *judgement = score_start();
    struct session session = {
        frozen,
        venue,
        hearing,
        folder,
        {.device = venue->device,
         .seed = hearing->seed,
         .chained = g_str_equal(entry_text(frozen->terms, "timing"), "chained"),
         .deterministic = json_is_true(entry_get(frozen->terms, "deterministic"))},
        .agenda = agenda,
        .judgement = judgement,
        .paths = paths};
    json_object_set_new(judgement, "seed", json_integer((json_int_t)hearing->seed));
    bool heard =
        folder && prepare(&session, err) && (!score_passed(judgement) || hear(&session, err));
    json_decref(session.cases);
    if (!heard)
        return NULL;
    tidy_reason(&session);
    score_finish(judgement);
    return json_incref(judgement);
}
