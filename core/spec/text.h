/* Text as people write it: files, numbers and misspelt names. Nothing here depends on the locale. */
#pragma once
#include "base/error.h"
#include "base/nearest.h"
#include <glib.h>
#include <stdint.h>

/* A NULL-terminated list of words. */
#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* A regular file's bytes with LF line ends and no BOM, or NULL with err set. */
GString *text_read_bytes(const char *path, int limit_mib, ako_error *err);
/* The same for a file that must be UTF-8. The caller g_frees it. */
char *text_read(const char *path, int limit_mib, ako_error *err);
/* `path` from the root, with links among its folders followed. The caller g_frees it. */
char *text_absolute_path(const char *path);
/* The line, from 1, that holds `place`. */
int text_line(const char *text, const char *place);

/* Takes 4096, 0x1000, 4_096, 4096.0 and 4e3; refuses 010, which could be octal or half of 1,010. */
bool text_integer(const char *text, int64_t *value, ako_error *err);
/* Takes any finite number. */
bool text_real(const char *text, double *value, ako_error *err);
/* 1 for true and 0 for false, in any case; else -1. */
int text_truth(const char *text);
bool text_is_identifier(const char *text);

/* The closest of `names`, a NULL-terminated list. */
struct nearest text_nearest(const char *name, const char *const *names);
/* Sets err to "unknown WHAT 'NAME'" and the nearest valid name, or else all. Returns false. */
bool fail_unknown(ako_error *err, const char *what, const char *name, const char *const *names);

/* C++ or an integer expression, in a form that spacing and numbers' spelling do not change. */
char *text_canonical(const char *code);
/* The tokens of the same. The caller g_strfreevs them. Each line break is a token too. */
char **text_tokens(const char *code);
