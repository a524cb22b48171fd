/* A file that many processes replace, and that is whole at every moment. */
#pragma once
#include "base/error.h"
#include <glib.h>

/* Absolute and free of symbolic links, even if its last parts do not exist yet. */
char *file_resolve(const char *path);
/* Whether file_lock and file_replace have the rights that they need. Makes the folder. */
bool file_check_writable(const char *path, ako_error *err);
/* Waits for the sole right to replace a resolved path. Returns a descriptor for file_unlock, or -1.
 * The lock is the kernel's, so it ends with the process and needs no file of its own. */
int file_lock(const char *path, ako_error *err);
void file_unlock(int lock);
/* Once for each lock. Keeps the file's permissions; on failure it is as it was. Returns a
 * descriptor of the new file, or -1. */
int file_replace(const char *path, const char *const *parts, size_t count, ako_error *err);
/* All three steps, unless the file already holds `text`. */
bool file_write(const char *path, const char *text, ako_error *err);
