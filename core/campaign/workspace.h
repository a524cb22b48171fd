/* A git repository in which one variant is improved; docs/workspaces.md has its layout. */
#pragma once
#include "campaign/archive.h"
#include "campaign/judge.h"

#define WORKSPACE_TERMS "workspace.json"

struct workspace_plan {
    const charter *frozen;
    const json_t *start;       /* a bundle */
    const json_t *guide;       /* see campaign/guide.h */
    const archive *history;    /* may be NULL */
    const struct venue *venue; /* its device and launchers become `ako bench`'s defaults */
};

/* `root` must be missing or empty. Without git it is made all the same, with a notice. */
bool workspace_create(const char *root, const struct workspace_plan *plan, ako_error *err);
/* The workspace that holds the current folder, or NULL. The caller g_frees it. */
char *workspace_find(void);
/* Fails if the workspace's spec, baseline or terms are not these. */
bool workspace_check_frozen(const char *root, const charter *frozen, ako_error *err);

/* The bundle of a snapshot, or of "baseline" or "variant". The caller owns it. */
json_t *workspace_bundle(const char *root, const char *label, ako_error *err);
/* Fails unless a new snapshot can have this label. */
bool workspace_check_label(const char *root, const char *label, ako_error *err);
/* Keeps a snapshot, and adds its row to ITERATIONS.md. `note` may be NULL. */
bool workspace_record(const char *root, const char *label, const json_t *bundle,
                      const json_t *judgement, const char *note, ako_error *err);
