/* A set of text files in memory, as a JSON object: {"common/row.cuh": text}. What is read from a
 * folder that an agent could write in is never followed through a link, and is limited in size. */
#pragma once
#include "base/error.h"
#include <glib.h>
#include <jansson.h>

enum { MAX_FILE_MIB = 1, MAX_SET_MIB = 8, MAX_SET_FILES = 512 };

/* The files of `root`/`folder` whose paths match the regular expression `wanted`, hidden ones aside.
 * Links are followed in `root` alone. A missing folder has none. Returns NULL with err set. */
json_t *files_read(const char *root, const char *folder, const char *wanted, ako_error *err);
/* One file, likewise. The caller g_frees it. */
char *files_read_one(const char *root, const char *name, ako_error *err);
/* `text` as it would be read back from a file: UTF-8 with LF line ends. The caller owns it. */
json_t *files_text(const char *text);

/* Makes folders as needed. */
bool files_write(const char *root, const json_t *files, ako_error *err);
bool files_write_one(const char *root, const char *name, const char *text, ako_error *err);
/* Adds `others` to `files` inside `folder`. */
void files_add(json_t *files, const char *folder, const json_t *others);
/* The caller g_frees it. */
char *files_digest(const json_t *files);

/* A new folder inside `parent`, or NULL with err set. */
typedef char temporary_folder;
temporary_folder *files_make_temporary(const char *parent, ako_error *err);
/* Removes a file or a whole folder, following no link. */
void files_remove(const char *path);
void files_drop_temporary(temporary_folder *path);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(temporary_folder, files_drop_temporary)
/* Makes `root` with all of `files` or not at all. It must be missing or empty. */
bool files_create(const char *root, const json_t *files, ako_error *err);

/* Declares `name` and `text` for a loop. Takes NULL. */
/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define files_each(files, name, text)                                                              \
    for (const char *name = json_object_iter_key(json_object_iter((json_t *)(files))),             \
                    *text G_GNUC_UNUSED;                                                           \
         name && (text = json_string_value(json_object_get(files, name)), true);                   \
         name = json_object_iter_key(                                                              \
             json_object_iter_next((json_t *)(files), json_object_key_to_iter(name))))
/* NOLINTEND(bugprone-macro-parentheses) */
