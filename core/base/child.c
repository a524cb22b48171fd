#include "base/child.h"
#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <poll.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { POLL_MS = 50, JSON_FLAGS = JSON_DECODE_ANY | JSON_ALLOW_NUL };

/* A child runs in a process group of its own, led by a guard. The guard waits for the end of a
 * stream that only this process holds open, then kills the group. That reaches grandchildren, works
 * after SIGKILL and from any thread, and keeps Ctrl-C from looking like a child's crash. */
static const char *const GUARD[] = {"/bin/sh", "-c", "trap '' HUP INT TERM; read _; kill -9 0",
                                    NULL};

struct child {
    pid_t guard, pid; /* 0 once reaped */
    int lifeline;
    int socket; /* not pipes, because a socket can be written without SIGPIPE */
    bool has_closed;
    int status; /* from waitpid */
    GString *incoming, *outgoing;
};

/* Starts argv in `group`, or in a new one for 0, with `stream` as its stdin and stdout. Returns
 * errno's value. */
static int spawn(const char *const *argv, pid_t group, int stream, pid_t *pid)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, stream, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, stream, STDOUT_FILENO);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
    posix_spawnattr_setpgroup(&attributes, group);
    int error = posix_spawnp(pid, argv[0], &actions, &attributes, (char *const *)argv, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return error;
}

static int spawn_connected(const char *const *argv, pid_t group, pid_t *pid, int *our_end)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return errno;
    int error = spawn(argv, group, ends[1], pid);
    close(ends[1]);
    *our_end = ends[0];
    return error;
}

struct child *child_start(const char *const *argv, ako_error *err)
{
    /* Where this is inherited as ignored, children are reaped unseen. */
    struct sigaction action;
    if (sigaction(SIGCHLD, NULL, &action) == 0 && action.sa_handler == SIG_IGN)
        signal(SIGCHLD, SIG_DFL);
    struct child *child = g_new(struct child, 1);
    *child = (struct child){.lifeline = -1,
                            .socket = -1,
                            .incoming = g_string_new(NULL),
                            .outgoing = g_string_new(NULL)};
    int error = spawn_connected(GUARD, 0, &child->guard, &child->lifeline);
    if (!error)
        error = spawn_connected(argv, child->guard, &child->pid, &child->socket);
    if (!error)
        return child;
    child_stop(child);
    error_set(err, AKO_UNAVAILABLE, "cannot start %s: %s", argv[0], g_strerror(error));
    return NULL;
}

static void kill_and_reap(pid_t pid)
{
    if (pid && kill(pid, SIGKILL) == 0)
        TEMP_FAILURE_RETRY(waitpid(pid, NULL, 0));
}

void child_stop(struct child *child)
{
    if (!child)
        return;
    if (child->guard)
        kill(-child->guard, SIGKILL);
    kill_and_reap(child->pid);
    kill_and_reap(child->guard);
    if (child->socket >= 0)
        close(child->socket);
    if (child->lifeline >= 0)
        close(child->lifeline);
    g_string_free(child->incoming, true);
    g_string_free(child->outgoing, true);
    g_free(child);
}

/* Never blocks, so a child that has stopped reading cannot outlast child_receive's limit. */
static void send_some(struct child *child)
{
    GString *outgoing = child->outgoing;
    if (!outgoing->len)
        return;
    ssize_t sent = send(child->socket, outgoing->str, outgoing->len, MSG_NOSIGNAL | MSG_DONTWAIT);
    if (sent >= 0 || (errno != EAGAIN && errno != EINTR))
        g_string_erase(outgoing, 0, sent); /* -1 drops it all */
}

/* Returns whether anything came. */
static bool receive_some(struct child *child)
{
    char bytes[1 << 16];
    ssize_t count = recv(child->socket, bytes, sizeof bytes, MSG_DONTWAIT);
    if (count > 0)
        g_string_append_len(child->incoming, bytes, count);
    else if (count == 0 || (errno != EAGAIN && errno != EINTR))
        child->has_closed = true;
    return count > 0;
}

void child_send(struct child *child, const json_t *message)
{
    g_autofree char *line = json_dumps(message, JSON_COMPACT | JSON_ENCODE_ANY);
    g_string_append_printf(child->outgoing, "%s\n", line);
    send_some(child);
}

static bool has_ended(struct child *child)
{
    if (child->pid && waitpid(child->pid, &child->status, WNOHANG) != 0)
        child->pid = 0;
    return !child->pid;
}

static enum child_outcome report_death(int status, ako_error *err)
{
    if (!WIFSIGNALED(status))
        error_set(err, AKO_FAULT, "exited with status %d", WEXITSTATUS(status));
    else if (sigabbrev_np(WTERMSIG(status)))
        error_set(err, AKO_FAULT, "killed by SIG%s", sigabbrev_np(WTERMSIG(status)));
    else
        error_set(err, AKO_FAULT, "killed by signal %d", WTERMSIG(status));
    return CHILD_DIED;
}

static enum child_outcome take_line(GString *incoming, int length, json_t **message, ako_error *err)
{
    *message = json_loadb(incoming->str, length, JSON_FLAGS, NULL);
    if (!*message) {
        g_autofree char *text = g_utf8_make_valid(incoming->str, MIN(length, 200));
        error_set(err, AKO_FAULT, "wrote a line that is not JSON: %s", text);
    }
    g_string_erase(incoming, 0, length + 1);
    return *message ? CHILD_ANSWERED : CHILD_DIED;
}

static void await_activity(const struct child *child, double left_s)
{
    struct pollfd watch = {child->socket, POLLIN | (child->outgoing->len ? POLLOUT : 0), 0};
    if (child->has_closed)
        g_usleep(1000);
    else
        poll(&watch, 1, (int)MIN(left_s * 1e3 + 1, POLL_MS));
}

enum child_outcome child_receive(struct child *child, double timeout_s, json_t **message,
                                 ako_error *err)
{
    gint64 start_us = g_get_monotonic_time();
    for (;;) {
        const char *end = memchr(child->incoming->str, '\n', child->incoming->len);
        if (end)
            return take_line(child->incoming, (int)(end - child->incoming->str), message, err);
        /* Both are noted before the read, so that a last answer counts. */
        double left_s = timeout_s - (double)(g_get_monotonic_time() - start_us) / 1e6;
        bool ended = has_ended(child);
        send_some(child);
        if (receive_some(child))
            continue;
        if (ended)
            return report_death(child->status, err);
        if (left_s <= 0) {
            error_set(err, AKO_FAULT, "did not answer within %g s", timeout_s);
            return CHILD_TIMED_OUT;
        }
        await_activity(child, left_s);
    }
}

static FILE *from_parent, *to_parent;

void child_attach(void)
{
    from_parent = fdopen(fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 3), "r");
    to_parent = fdopen(fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3), "w");
    int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
    dup2(nothing, STDIN_FILENO);
    if (dup2(STDERR_FILENO, STDOUT_FILENO) < 0)
        dup2(nothing, STDOUT_FILENO);
    /* A process outside the terminal's foreground group could be stopped for printing. */
    signal(SIGTTOU, SIG_IGN);
}

json_t *child_read(void)
{
    g_autofree char *line = NULL;
    size_t size = 0;
    return getline(&line, &size, from_parent) > 0 ? json_loads(line, JSON_FLAGS, NULL) : NULL;
}

void child_write(const json_t *message)
{
    json_dumpf(message, to_parent, JSON_COMPACT | JSON_ENCODE_ANY);
    fputc('\n', to_parent);
    fflush(to_parent);
}
