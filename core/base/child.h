/* A child process that speaks JSON, one value a line, over its stdin and stdout. */
#pragma once
#include "base/error.h"
#include <jansson.h>

struct child;

/* The child and whatever it starts end when this process does, however that happens. */
struct child *child_start(const char *const *argv, ako_error *err);
/* Kills the child and what it started, and reaps it. Takes NULL. */
void child_stop(struct child *child);

enum child_outcome { CHILD_ANSWERED, CHILD_DIED, CHILD_TIMED_OUT };

/* A child that has died shows at the next child_receive. */
void child_send(struct child *child, const json_t *message);
/* On CHILD_ANSWERED the caller owns *message; on CHILD_DIED err says how ("killed by SIGSEGV"). */
enum child_outcome child_receive(struct child *child, double timeout_s, json_t **message,
                                 ako_error *err);

/* The child's side. child_attach comes first: it takes over stdout, so that whatever a kernel or
 * a library prints goes to stderr. child_read returns NULL when the parent has gone. */
void child_attach(void);
json_t *child_read(void);
void child_write(const json_t *message);
