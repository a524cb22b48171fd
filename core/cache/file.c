#include "cache/file.h"
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_LINKS = 40 };

static char *resolve(const char *path, int links)
{
    char real[PATH_MAX];
    if (realpath(path, real))
        return g_strdup(real);
    g_autofree char *parent = g_path_get_dirname(path);
    if (g_str_equal(parent, path))
        return g_strdup(path);
    g_autofree char *folder = resolve(parent, links);
    g_autofree char *target = g_file_read_link(path, NULL);
    if (target && links < MAX_LINKS) {
        g_autofree char *next = g_canonicalize_filename(target, folder);
        return resolve(next, links + 1);
    }
    g_autofree char *name = g_path_get_basename(path);
    return g_canonicalize_filename(name, g_path_is_absolute(folder) ? folder : NULL);
}

char *file_resolve(const char *path)
{
    return resolve(path, 0);
}

static bool fail_to_write(const char *path, ako_error *err)
{
    bool is_full = errno == ENOSPC || errno == EDQUOT || errno == EFBIG;
    return fail(err, AKO_UNAVAILABLE, "cannot write %s: %s; nothing was changed; %s", path,
                g_strerror(errno),
                is_full ? "free some space and run again"
                        : "make it and its folder writable, or name another file");
}

bool file_check_writable(const char *path, ako_error *err)
{
    g_autofree char *folder = g_path_get_dirname(path);
    if (g_mkdir_with_parents(folder, 0777) != 0 || eaccess(folder, R_OK | W_OK | X_OK) != 0 ||
        (eaccess(path, W_OK) != 0 && errno != ENOENT))
        return fail_to_write(path, err);
    return true;
}

/* Whether `lock` still stands for `path`: the file itself, or its folder while there is no file. */
static bool guards(int lock, const char *path, bool is_folder)
{
    struct stat held, named;
    if (stat(path, &named) != 0)
        return is_folder;
    return fstat(lock, &held) == 0 && held.st_ino == named.st_ino && held.st_dev == named.st_dev;
}

/* The file is locked rather than its folder because NFS shares only files' locks between hosts. */
int file_lock(const char *path, ako_error *err)
{
    g_autofree char *folder = g_path_get_dirname(path);
    while (file_check_writable(path, err)) {
        int lock = open(path, O_RDWR | O_CLOEXEC);
        bool is_folder = lock < 0 && errno == ENOENT;
        if (is_folder)
            lock = open(folder, O_RDONLY | O_CLOEXEC);
        if (lock < 0 || TEMP_FAILURE_RETRY(flock(lock, LOCK_EX)) != 0) {
            fail_to_write(path, err);
            file_unlock(lock);
            break;
        }
        if (guards(lock, path, is_folder))
            return lock;
        file_unlock(lock);
    }
    return -1;
}

void file_unlock(int lock)
{
    if (lock < 0)
        return;
    flock(lock, LOCK_UN); /* a child between fork and exec shares it */
    close(lock);
}

static bool copy_rights(int descriptor, const char *path)
{
    struct stat old;
    if (stat(path, &old) != 0)
        return true;
    /* Only root can keep another's ownership, and only a member the group. */
    if (fchown(descriptor, old.st_uid, old.st_gid) != 0)
        (void)!fchown(descriptor, (uid_t)-1, old.st_gid);
    return fchmod(descriptor, old.st_mode & ALLPERMS) == 0;
}

static bool write_parts(int descriptor, const char *const *parts, size_t count)
{
    FILE *stream = fdopen(fcntl(descriptor, F_DUPFD_CLOEXEC, 0), "w");
    if (!stream)
        return false;
    bool written = true;
    for (size_t i = 0; written && i < count; i++)
        written = fputs(parts[i], stream) >= 0;
    return fclose(stream) == 0 && written && fsync(descriptor) == 0;
}

int file_replace(const char *path, const char *const *parts, size_t count, ako_error *err)
{
    /* The name is fixed, so that what a killed writer left goes with the next write. */
    g_autofree char *folder = g_path_get_dirname(path), *name = g_path_get_basename(path);
    g_autofree char *aside = g_strdup_printf("%s/.%s.tmp", folder, name);
    unlink(aside);
    int descriptor = open(aside, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (descriptor >= 0 && copy_rights(descriptor, path) && write_parts(descriptor, parts, count) &&
        rename(aside, path) == 0)
        return descriptor;
    fail_to_write(path, err);
    if (descriptor >= 0)
        close(descriptor);
    unlink(aside);
    return -1;
}

bool file_write(const char *path, const char *text, ako_error *err)
{
    g_autofree char *real = file_resolve(path), *old = NULL;
    if (g_file_test(path, G_FILE_TEST_EXISTS) && !g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return fail(err, AKO_BAD_INPUT, "cannot write %s: it is not a plain file", path);
    if (g_file_get_contents(real, &old, NULL, NULL) && g_str_equal(old, text))
        return true;
    int lock = file_lock(real, err);
    int descriptor = lock < 0 ? -1 : file_replace(real, &text, 1, err);
    file_unlock(lock);
    if (descriptor >= 0)
        close(descriptor);
    return descriptor >= 0;
}
