/* Commands that ako does not trust to end, or to take their processes with them. */
#pragma once
#include "base/error.h"
#include <glib.h>

struct agent {
    const char *command; /* for /bin/sh */
    const char *folder;
    const char *input_path, *log_path; /* stdin; stdout and stderr */
    char **environment;                /* NULL for this process's */
    /* Set by agents_run. */
    int status; /* as a shell gives it */
    bool timed_out;
};

/* Runs the agents side by side for at most `limit_s`. When it returns, or this process dies, every
 * process that descends from them is killed, even one that left its session. */
bool agents_run(struct agent *agents, int count, double limit_s, ako_error *err);
/* The end of a log, which the caller g_frees; "" if there is none. */
char *agent_read_log(const char *path);
