/* Each agent runs under a keeper: a fork of this process that adopts the agent's orphans, and kills
 * them all when the agent or this process ends. This process adopts what a killed keeper leaves. */
#include "campaign/agent.h"
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { POLL_US = 10000, LOG_BYTES = 256 << 10, NOT_STARTED = 126 };

/* This process's children, as a set of ids. */
static GHashTable *list_children(void)
{
    GHashTable *children = g_hash_table_new(NULL, NULL);
    g_autoptr(GDir) processes = g_dir_open("/proc", 0, NULL);
    for (const char *name; processes && (name = g_dir_read_name(processes));) {
        g_autofree char *path = g_build_filename("/proc", name, "stat", NULL), *line = NULL;
        if (!g_ascii_isdigit(*name) || !g_file_get_contents(path, &line, NULL, NULL))
            continue;
        const char *after_name = strrchr(line, ')'); /* then the state, then the parent */
        if (after_name && strtol(after_name + strlen(") S "), NULL, 10) == getpid())
            g_hash_table_add(children, GINT_TO_POINTER(strtol(name, NULL, 10)));
    }
    return children;
}

/* Each killed child hands its own children to this process, so it goes on until none is left. */
static void kill_children(GHashTable *spared)
{
    for (bool found = true; found;) {
        g_autoptr(GHashTable) children = list_children();
        g_autoptr(GList) ids = g_hash_table_get_keys(children);
        found = false;
        for (GList *id = ids; id; id = id->next) {
            pid_t pid = GPOINTER_TO_INT(id->data);
            if (spared && g_hash_table_contains(spared, id->data))
                continue;
            /* Its group too, if that is in a session apart, against one that keeps forking. */
            pid_t group = getpgid(pid);
            if (group > 1 && getsid(pid) != getsid(0))
                kill(-group, SIGKILL);
            if (kill(pid, SIGKILL) == 0)
                found |= TEMP_FAILURE_RETRY(waitpid(pid, NULL, 0)) == pid;
        }
    }
}

static int shell_status(int status)
{
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

static void detach(G_GNUC_UNUSED void *nothing)
{
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    setsid();
}

static pid_t start(const struct agent *agent)
{
    int input = open(agent->input_path, O_RDONLY | O_CLOEXEC);
    int log = open(agent->log_path, O_WRONLY | O_CREAT | O_EXCL | O_APPEND | O_CLOEXEC, 0600);
    g_autoptr(GError) error = NULL;
    GPid pid = 0;
    if (input >= 0 && log >= 0 &&
        !g_spawn_async_with_fds(agent->folder,
                                (char *[]){"/bin/sh", "-c", (char *)agent->command, NULL},
                                agent->environment, G_SPAWN_DO_NOT_REAP_CHILD, detach, NULL, &pid,
                                input, log, log, &error))
        dprintf(log, "%s\n", error->message);
    return pid;
}

static int keep(const struct agent *agent, pid_t parent)
{
    sigset_t awaited;
    sigemptyset(&awaited);
    sigaddset(&awaited, SIGCHLD);
    sigaddset(&awaited, SIGTERM);
    sigprocmask(SIG_BLOCK, &awaited, NULL);
    /* Out of the group that Ctrl-C or a kill would end before it could clean up. */
    setsid();
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    pid_t pid = getppid() == parent ? start(agent) : 0;
    int result = NOT_STARTED, status = 0;
    while (pid && sigwaitinfo(&awaited, NULL) != SIGTERM)
        for (pid_t ended; pid && (ended = waitpid(-1, &status, WNOHANG)) > 0;)
            if (ended == pid) {
                result = shell_status(status);
                pid = 0;
            }
    kill_children(NULL);
    return result;
}

/* Zeroes the id of each keeper that ends in time. */
static void await_keepers(struct agent *agents, pid_t *keepers, int count, double limit_s)
{
    int64_t deadline_us = g_get_monotonic_time() + (int64_t)(limit_s * 1e6);
    for (int left = count; left && g_get_monotonic_time() < deadline_us;) {
        g_usleep(POLL_US);
        for (int i = 0, status = 0; i < count; i++)
            if (keepers[i] && waitpid(keepers[i], &status, WNOHANG) != 0) {
                agents[i].status = shell_status(status);
                keepers[i] = 0;
                left--;
            }
    }
    for (int i = 0; i < count; i++)
        agents[i].timed_out = keepers[i] != 0;
}

bool agents_run(struct agent *agents, int count, double limit_s, ako_error *err)
{
    g_autoptr(GHashTable) earlier = list_children();
    g_autofree pid_t *keepers = g_new0(pid_t, count);
    pid_t self = getpid();
    bool started = true;
    signal(SIGCHLD, SIG_DFL);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    for (int i = 0; started && i < count; i++) {
        if ((keepers[i] = fork()) == 0)
            _exit(keep(&agents[i], self));
        started = keepers[i] > 0 ||
                  fail(err, AKO_UNAVAILABLE, "cannot start a process: %s", g_strerror(errno));
    }
    if (started)
        await_keepers(agents, keepers, count, limit_s);
    kill_children(earlier);
    prctl(PR_SET_CHILD_SUBREAPER, 0);
    return started;
}

char *agent_read_log(const char *path)
{
    char *text = g_malloc0(LOG_BYTES + 1);
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    struct stat status;
    if (file < 0)
        return text;
    ssize_t count = fstat(file, &status) == 0
                        ? pread(file, text, LOG_BYTES, MAX(status.st_size - LOG_BYTES, 0))
                        : 0;
    close(file);
    for (ssize_t i = 0; i < count; i++)
        if (!text[i])
            text[i] = ' ';
    return text;
}
