/* A reference's source and launch plan in the making. For reference.c and its two helpers alone. */
#pragma once
#include "check/reference.h"

#define ROWS_STEP "-1"

struct writer {
    const struct spec *spec;
    const struct signature *signature;
    bool oracle, emulated;
    /* The last step takes all independent statements, a row at a time in each block. */
    bool by_rows;
    GString *parameters, *body, *row;
    json_t *args, *scratch, *steps;
};

/* dataflow.c */

const struct statement *statement_at(const struct spec *spec, guint index);
bool statement_reduces(const struct statement *statement);
/* Whether a statement's values go to scratch. The plain reference is unfused, and stages outputs
 * that may be in an input's memory. The oracle saves memory by recomputing whatever is cheap. */
bool writer_is_kept(const struct writer *writer, guint index);
/* Whether each value of a temporary goes into one value of one statement, so that a kernel may
 * carry its sum on there. A mean that a whole row reads is finished instead. */
bool writer_is_continued(const struct writer *writer, guint index);
bool writer_is_independent(const struct writer *writer, const struct statement *statement);
const char *writer_rows_axis(const struct writer *writer);
/* The plain reference goes by rows where a temporary would grow with the square of their number.
 * It cannot where one row's output may land on another's input. */
bool writer_needs_rows(const struct writer *writer);

/* steps.c */

__attribute__((format(printf, 3, 4))) void
writer_add_parameter(struct writer *writer, const char *argument, const char *format, ...);
char *writer_space_text(const struct statement *statement, bool sliced);
/* Takes a scratch buffer for a statement's values, and returns its name. */
char *writer_add_scratch(struct writer *writer, const char *purpose,
                         const struct statement *statement, bool sliced, size_t element_bytes);
/* Adds a step that evaluates `formula` over the statement's indices and runs `store` on each. */
void writer_add_step(struct writer *writer, const struct statement *statement, bool sliced,
                     bool shared, const char *formula, const char *store);
void writer_add_rows_step(struct writer *writer);
