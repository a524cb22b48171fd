/* What is frozen for a workspace or a campaign: the spec, the baseline and the cases. */
#pragma once
#include "campaign/bundle.h"
#include "tune/agenda.h"

enum { CHARTER_FORMAT = 1 };

typedef struct charter {
    /* {"format", "op", "meaning", "timing", "deterministic", "emulated",
     *  "cases": [{"dtype", "shape", "whole"}], "frozen": a digest of the spec and the baseline} */
    json_t *terms;
    char *spec; /* its text, without `variants` */
    json_t *baseline;
} charter;

/* From an agenda of one op, whose variants become the baseline. `self` starts zeroed. */
bool charter_draft(charter *self, const struct agenda *agenda, const struct tune_options *options,
                   ako_error *err);
void charter_clear(charter *self);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(charter, charter_clear)

/* TERMS_NAME, spec.yaml and baseline/, as a set of files that the caller owns. */
json_t *charter_files(const charter *self, const char *terms_name);
/* Reads those back. A newer format or an edited spec or baseline is an error. */
bool charter_read(charter *self, const char *root, const char *terms_name, ako_error *err);
/* "bf16 rows=16,hidden=4096", for anything with a "dtype" and a "shape". The caller g_frees it. */
char *charter_case_text(const json_t *one);
