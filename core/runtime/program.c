/* Runs the ako program. Its output goes to files in memory, so that libako prints nothing. */
#include "runtime/runtime.h"
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MAX_WORDS = 16, MESSAGE_TAIL_BYTES = 1200 };

char *program_absolute_path(const char *path)
{
    autofree char *folder = path[0] == '/' ? NULL : getcwd(NULL, 0);
    char *absolute;
    if (!folder)
        return strdup(path);
    return asprintf(&absolute, "%s/%s", folder, path) < 0 ? NULL : absolute;
}

char *program_find(const char *given)
{
    static const char anchor;
    const char *name = given ? given : secure_getenv("AKO_PROGRAM");
    if (name && *name)
        return strchr(name, '/') ? program_absolute_path(name) : strdup(name);
    Dl_info info;
    autofree char *library = dladdr(&anchor, &info) && strchr(info.dli_fname, '/')
                                 ? realpath(info.dli_fname, NULL)
                                 : NULL;
    char *sibling;
    if (library && asprintf(&sibling, "%.*s/../bin/ako", (int)(strrchr(library, '/') - library),
                            library) >= 0) {
        if (access(sibling, X_OK) == 0)
            return sibling;
        free(sibling);
    }
    return strdup("ako");
}

/* The child gets none of the caller's blocked or ignored signals. Returns an errno value. */
static int spawn(const char *const *argv, int output, int log, pid_t *child)
{
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t all, none;
    sigfillset(&all);
    sigemptyset(&none);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK);
    posix_spawn_file_actions_init(&actions);
    int failure = posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO) ?:
                  posix_spawn_file_actions_adddup2(&actions, log, STDERR_FILENO) ?:
                  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0) ?:
                  posix_spawnp(child, argv[0], &actions, &attributes, (char *const *)argv, environ);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return failure;
}

/* Sets err's message to the program's last "ako: " one, or else returns false and its last lines. */
static bool read_complaint(int log, ako_error *err)
{
    char tail[MESSAGE_TAIL_BYTES + 2] = "\n";
    off_t size = lseek(log, 0, SEEK_END);
    ssize_t length = pread(log, tail + 1, MESSAGE_TAIL_BYTES,
                           size > MESSAGE_TAIL_BYTES ? size - MESSAGE_TAIL_BYTES : 0);
    while (length > 0 && tail[length] == '\n')
        tail[length--] = '\0';
    const char *message = tail + 1;
    for (const char *at = tail; (at = strstr(at, "\nako: "));)
        message = at += strlen("\nako: ");
    error_set(err, AKO_UNAVAILABLE, "%s", message);
    return message != tail + 1;
}

static bool run_with_log(const char *const *argv, int output, int log, ako_error *err)
{
    pid_t child, reaped;
    int status;
    if ((errno = output < 0 || log < 0 ? EMFILE : spawn(argv, output, log, &child)) != 0)
        return fail(err, AKO_UNAVAILABLE,
                    "cannot run '%s': %m; put ako on PATH, set AKO_PROGRAM, or use a bundle",
                    argv[0]);
    while ((reaped = waitpid(child, &status, 0)) < 0 && errno == EINTR)
        continue;
    ako_error complaint;
    bool has_complaint = read_complaint(log, &complaint);
    /* Where the caller ignores SIGCHLD or reaps its children itself, the status is lost. */
    if (reaped < 0 ? !has_complaint : status == 0)
        return true;
    if (reaped >= 0 && WIFSIGNALED(status))
        return fail(err, AKO_UNAVAILABLE, "the ako program was killed by signal %d",
                    WTERMSIG(status));
    bool is_known = reaped >= 0 && WEXITSTATUS(status) <= AKO_UNAVAILABLE;
    return fail(err, is_known ? WEXITSTATUS(status) : AKO_UNAVAILABLE, "%s", complaint.message);
}

static int add_flag(const char **argv, int count, const char *flag, const char *value)
{
    if (!value)
        return count;
    argv[count] = flag;
    argv[count + 1] = value;
    return count + 2;
}

/* Returns a file with the command's output that the caller closes, or NULL. */
static FILE *run(const ako_op *op, const char *command, const struct question *question,
                 const char *timing, ako_error *err)
{
    const char *argv[MAX_WORDS] = {op->cache->program, command, op->source};
    /* "" is the default cache, even in a folder whose ako.yaml names another. */
    int count = add_flag(argv, 3, "--cache", op->cache->file ? op->cache->file : "");
    char device[32] = "cpu";
    if (question) {
        if (question->shelf->context)
            snprintf(device, sizeof device, "cuda:%d", question->shelf->ordinal);
        count = add_flag(argv, count, "--device", device);
        count = add_flag(argv, count, "--dtype", question->dtype);
        count = add_flag(argv, count, "--shape", timing ? question->shape : NULL);
    }
    add_flag(argv, count, "--timing", timing);
    int output = memfd_create("ako", MFD_CLOEXEC), log = memfd_create("ako", MFD_CLOEXEC);
    FILE *stream = NULL;
    if (run_with_log(argv, output, log, err) && !(stream = fdopen(output, "r")))
        error_no_memory(err);
    if (!stream && output >= 0)
        close(output);
    if (log >= 0)
        close(log);
    return stream;
}

static FILE *open_bundled(const ako_op *op, ako_error *err)
{
    char *path;
    if (asprintf(&path, "%s/%s.json", op->cache->bundle, op->source) < 0) {
        error_no_memory(err);
        return NULL;
    }
    FILE *stream = fopen(path, "re");
    if (!stream)
        error_set(err, AKO_BAD_INPUT, "the bundle has no op '%s' (%s: %m); export it", op->source,
                  path);
    free(path);
    return stream;
}

json_t *program_catalog(const ako_op *op, const struct question *question, ako_error *err)
{
    const char *origin = op->cache->bundle ? op->cache->bundle : op->cache->program;
    FILE *stream = op->cache->bundle ? open_bundled(op, err)
                                     : run(op, "internal-catalog", question, NULL, err);
    if (!stream)
        return NULL;
    json_error_t error;
    rewind(stream);
    json_t *catalog = json_loadf(stream, 0, &error);
    fclose(stream);
    if (json_integer_value(json_object_get(catalog, "format")) == CATALOG_FORMAT)
        return catalog;
    error_set(err, AKO_BAD_INPUT,
              "cannot read the plans of %s from %s: %s; use ako " AKO_VERSION " for both",
              op->source, origin, catalog ? "they have another format" : error.text);
    json_decref(catalog);
    return NULL;
}

bool program_tune(const ako_op *op, const struct question *question, ako_error *err)
{
    FILE *stream = run(op, "tune", question, op->cache->chained ? "chained" : "lone", err);
    if (stream)
        fclose(stream);
    return stream != NULL;
}
