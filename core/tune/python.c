#include "tune/python.h"
#include "base/child.h"
#include "base/paths.h"
#include <glib.h>

static const double PATIENCE_S = 600;

struct python {
    const char *device_name;
    struct child *child;
};

struct python *python_new(const char *device_name)
{
    struct python *python = g_new0(struct python, 1);
    python->device_name = device_name;
    return python;
}

void python_free(struct python *python)
{
    if (python)
        child_stop(python->child);
    g_free(python);
}

static bool start(struct python *python, ako_error *err)
{
    const char *named = g_getenv("AKO_PYTHON");
    g_autofree char *script = paths_shipped("python/reference/serve.py");
    const char *argv[] = {named && *named ? named : "python3", "-B", script, python->device_name,
                          NULL};
    python->child = python->child ? python->child : child_start(argv, err);
    return python->child ||
           fail(err, AKO_UNAVAILABLE,
                "%s; set AKO_PYTHON to a Python that has torch, safetensors and numpy",
                err->message);
}

void python_warm_up(struct python *python)
{
    ako_error ignored;
    start(python, &ignored);
}

static json_t *ask(struct python *python, const json_t *request, ako_error *err)
{
    const char *setting = g_getenv("AKO_REFERENCE_TIMEOUT");
    double set_s = setting ? g_ascii_strtod(setting, NULL) : 0;
    double limit_s = set_s > 0 ? set_s : PATIENCE_S;
    json_t *answer = NULL;
    child_send(python->child, request);
    enum child_outcome outcome = child_receive(python->child, limit_s, &answer, err);
    if (outcome == CHILD_TIMED_OUT)
        error_set(err, AKO_BAD_INPUT,
                  "it did not finish in %.3g s (AKO_REFERENCE_TIMEOUT sets the limit)", limit_s);
    else if (outcome == CHILD_DIED)
        error_set(err, AKO_BAD_INPUT, "Python ended: %s", err->message);
    return answer;
}

json_t *python_ask(struct python *python, const json_t *request)
{
    ako_error err = {0};
    json_t *answer = start(python, &err) ? ask(python, request, &err) : NULL;
    if (!answer) {
        g_autofree char *message = g_utf8_make_valid(err.message, -1);
        answer = json_pack("{s{si ss}}", "error", "status", err.status, "message", message);
    }
    /* An error may have spoilt its CUDA context, or left its memory full. */
    if (json_object_get(answer, "error"))
        g_clear_pointer(&python->child, child_stop);
    return answer;
}
