#include "compile/scratch.h"
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <glib.h>
#include <stdio.h>
#include <sys/file.h>
#include <unistd.h>

#define PREFIX "ako-scratch-"

/* Not g_get_tmp_dir, which would remember the answer. */
static const char *parent_folder(void)
{
    const char *folder = g_getenv("TMPDIR");
    return folder && *folder ? folder : "/tmp";
}

/* Returns a descriptor that holds the lock on a folder of this user's, or -1. */
static int lock_folder(const char *path, int how)
{
    int folder = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    struct stat status;
    if (folder < 0 ||
        (flock(folder, how) == 0 && lstat(path, &status) == 0 && status.st_uid == geteuid()))
        return folder;
    close(folder);
    return -1;
}

bool scratch_enter(ako_error *err)
{
    for (;;) {
        g_autofree char *path = g_build_filename(parent_folder(), PREFIX "XXXXXX", NULL);
        if (!g_mkdtemp(path))
            return fail(err, AKO_UNAVAILABLE,
                        "cannot make a temporary folder in %s: %s; set TMPDIR to another",
                        parent_folder(), g_strerror(errno));
        /* A sweep may take the folder before it is locked. */
        lock_folder(path, LOCK_SH);
        g_autofree char *absolute = realpath(path, NULL);
        if (absolute)
            return g_setenv("TMPDIR", absolute, true);
    }
}

static int remove_entry(const char *path, G_GNUC_UNUSED const struct stat *status,
                        G_GNUC_UNUSED int kind, G_GNUC_UNUSED struct FTW *place)
{
    remove(path);
    return 0;
}

void scratch_sweep(void)
{
    g_autoptr(GDir) parent = g_dir_open(parent_folder(), 0, NULL);
    for (const char *name; parent && (name = g_dir_read_name(parent));) {
        if (!g_pattern_match_simple(PREFIX "??????", name))
            continue;
        g_autofree char *path = g_build_filename(parent_folder(), name, NULL);
        int lock = lock_folder(path, LOCK_EX | LOCK_NB);
        if (lock >= 0) {
            nftw(path, remove_entry, 8, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
            close(lock);
        }
    }
}
