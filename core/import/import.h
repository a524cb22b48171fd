/* Other benchmarks' problems as specs, and ako's results as their records. docs/import.md says how
 * to add one. */
#pragma once
#include "spec/spec.h"

/* A spec in the making. */
typedef struct draft {
    /* Its keys as docs/specs.md has them, but for `shapes`, `real_inputs` and the reference's file,
     * which draft_finish adds. */
    json_t *spec;
    json_t *sizes;    /* of the fixed axes: {"hidden": 4096} */
    json_t *comments; /* text for the line of an axis, a tensor or a scalar, by its name */
    char *source;     /* Python that defines run(), or NULL if the problem came without */
    /* Sentences for the user: what was taken for granted, and what the spec needs before it loads. */
    json_t *assumed, *lacking;
} draft;

/* A case is an entry of real inputs (spec/real_inputs.h), with "op", and with "missing", the path
 * of a file that it names and that is not there. Its "shape" may hold axes that the spec lacks. */
struct benchmark {
    const char *name;
    /* One line of the workloads file at `path` as a case, which the caller owns. */
    json_t *(*read_case)(const json_t *workload, const char *path, ako_error *err);
    bool (*read_problem)(const json_t *definition, const json_t *cases, draft *out, ako_error *err);
    /* A candidate of check_case's result at a workload, in the benchmark's own form. */
    json_t *(*write_record)(const json_t *workload, const json_t *result, const json_t *candidate);
};

extern const struct benchmark benchmark_flashinfer;

/* import.c */

/* NULL names the first. */
const struct benchmark *import_benchmark(const char *name, ako_error *err);
/* Each returns what the caller owns, or NULL with err set. */
json_t *import_read_json(const char *path, ako_error *err);
/* A case for each line, with the line as its "workload". */
json_t *import_read_cases(const struct benchmark *benchmark, const char *path, ako_error *err);
/* Any text as a name that a spec can use, always the same one. The caller g_frees it. */
char *import_name(const char *text);
/* A size for each key of `axes`, from the case or else from `sizes`; NULL if one is absent or 0. */
json_t *import_shape(const json_t *axes, const json_t *sizes, const json_t *item);

/* draft.c */

draft draft_new(void);
void draft_clear(draft *self);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(draft, draft_clear)
__attribute__((format(printf, 2, 3))) void draft_note(json_t *notes, const char *format, ...);
/* Whether `text` is an integer expression over the draft's axes. */
bool draft_takes_expression(const draft *self, const char *text);
/* Adds the cases, for a spec in `folder`. */
void draft_finish(draft *self, const json_t *cases, const char *folder);
/* The caller g_frees each text. */
char *draft_python(const draft *self);

/* yaml.c */

char *draft_yaml(const draft *self);
/* Text on one line, with nothing that a terminal or a parser would act on. */
char *import_plain(const char *text);
