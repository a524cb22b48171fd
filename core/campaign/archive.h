/* What campaigns have learnt of one op, in a folder:
 *
 *   archive.json, spec.yaml, baseline/   the charter; its terms also hold the card's "model"
 *   ledger.jsonl                         one event a line, only ever appended to
 *   rounds/N/                            variant/ (labelled "roundN"), NOTES.md, logs, the judgement
 *   BEST, ARCHIVE.md, report.html        made from the ledger
 *
 * Each event has "event", "time", "reason", and but for "restore" a "round":
 *   start    {"parent", "direction"}
 *   verdict  {"parent", "outcome", "trap", "score", "noise", "digest": of its variant, "lessons",
 *             "dead_ends"}; the outcomes "best" and "kept" have passed
 *   evolve   {"changes": {path in the guide: text, or null for a cut}}
 *   refuse, revert                       of that round's proposal
 *   restore                              the archive was changed from outside, and put back
 * Round 0 is the baseline. */
#pragma once
#include "campaign/charter.h"

typedef struct archive {
    char *root;
    charter frozen;
    json_t *events;
    GString *ledger; /* its whole lines */
    json_t *rounds;  /* the files of rounds/, by round; only once it is locked */
    int lock;
} archive;

/* `root`, or else $AKO_HOME/archive/OP. The caller g_frees it. */
char *archive_root(const char *root, const char *op);
bool archive_exists(const char *root);
bool archive_create(const char *root, const charter *frozen, ako_error *err);
/* To write, it is locked against other campaigns. Returns NULL with err set. */
archive *archive_open(const char *root, bool to_write, ako_error *err);
void archive_close(archive *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(archive, archive_close)
/* Fails unless it is about this op as the spec now has it. */
bool archive_check_spec(const archive *self, const struct spec *spec, ako_error *err);

/* A round's last event of this kind, borrowed, or NULL. */
const json_t *archive_event(const archive *self, const char *kind, int round);
int archive_last_round(const archive *self);
int archive_best(const archive *self);
/* The verdicts that passed: the best, then the others by score. The caller owns the array. */
json_t *archive_ranking(const archive *self);
/* The bundle of a round that passed, which the caller owns. */
json_t *archive_bundle(const archive *self, int round, ako_error *err);
/* The spec's own variant files, then those of the best few rounds, as --variant takes them. */
GStrv archive_variant_paths(const archive *self, const struct spec *spec, ako_error *err);

/* Takes `fields`, and adds the event's kind, round (unless it is negative), time and reason. */
bool archive_record(archive *self, const char *kind, int round, const char *reason, json_t *fields,
                    ako_error *err);
/* Adds to a round's files, with `bundle` (may be NULL) as its variant. */
bool archive_store(archive *self, int round, const json_t *files, const json_t *bundle,
                   ako_error *err);
/* Puts back whatever was changed on disk since this process read or wrote it. */
bool archive_guard(archive *self, bool *was_changed, ako_error *err);

bool event_is(const json_t *event, const char *kind);
int event_round(const json_t *event);
