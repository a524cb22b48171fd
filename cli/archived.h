/* What the commands that deal with workspaces and archives share. */
#pragma once
#include "campaign/archive.h"
#include "campaign/judge.h"
#include "cli/run.h"

#define LAUNCHER_FLAG(list)                                                                        \
    {                                                                                              \
        "launcher", 0, 0, G_OPTION_ARG_STRING_ARRAY, list,                                         \
            "Run the kernels behind this, such as 'ssh HOST'", "COMMAND"                           \
    }
#define ARCHIVE_FLAG(path)                                                                         \
    {                                                                                              \
        "archive", 0, 0, G_OPTION_ARG_FILENAME, path,                                              \
            "The op's archive (default: ~/.ako/archive/OP)", "DIR"                                 \
    }

/* The run's device, with notices on stderr. */
struct venue archived_venue(const run *self, char *const *launchers);
/* Loads the op with the run's flags. *root, which the caller g_frees, is its archive's folder. */
bool archived_load(run *self, const char *path, char **root, ako_error *err);
/* Opens the archive of the loaded op. */
archive *archived_open(const run *self, const char *root, bool to_write, ako_error *err);
/* Makes the archive's best variants compete beside the op's own. */
bool archived_add_variants(run *self, const char *path, ako_error *err);
