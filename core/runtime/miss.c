/* What happens when no decision serves a call, and warming up so that one does. */
#include "runtime/runtime.h"
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

/* Asks the program for the catalog again, or with a question for a reference, and shelves it. */
static bool restock(ako_op *op, struct shelf *shelf, const struct question *question,
                    ako_error *err)
{
    json_t *catalog = program_catalog(op, question, err);
    if (!catalog)
        return false;
    pthread_mutex_lock(&op->lock);
    bool ok =
        json_equal(json_object_get(catalog, "meaning"), json_object_get(op->catalog, "meaning")) ||
        fail(err, AKO_BAD_INPUT, "%s changed since it was opened; open it again", op->source);
    ok = ok && shelf_stock(op, shelf, catalog, err);
    if (ok && !question)
        json_object_set(op->catalog, "entries", json_object_get(catalog, "entries"));
    json_decref(catalog);
    pthread_mutex_unlock(&op->lock);
    return ok;
}

/* The record has the form of an ako.yaml. Several processes can share it, by taking turns. */
static bool append_miss(int file, const char *text)
{
    static const char start[] = "# Calls that no decision served.\nops:\n";
    char found[sizeof start] = "";
    ssize_t length = flock(file, LOCK_EX) == 0 ? pread(file, found, sizeof start - 1, 0) : -1;
    if (length > 0 && strcmp(found, start) != 0) {
        errno = EEXIST;
        return false;
    }
    return length >= 0 && dprintf(file, "%s  - %s\n", length ? "" : start, text) >= 0;
}

/* A folder that cannot be made shows as the error of opening the file. */
static int open_record(const char *path)
{
    autofree char *folder = strdup(path);
    for (char *slash = folder; slash && (slash = strchr(slash, '/')); *slash++ = '/') {
        *slash = '\0';
        mkdir(folder, 0777);
    }
    return open(path, O_RDWR | O_APPEND | O_CREAT | O_CLOEXEC, 0666);
}

static bool append_line(const char *path, const json_t *miss, ako_error *err)
{
    autofree char *text = json_dumps(miss, 0);
    int file = text ? open_record(path) : -1;
    bool ok = (file >= 0 && append_miss(file, text)) ||
              fail(err, AKO_UNAVAILABLE, "cannot record the miss in %s: %m%s", path,
                   errno == EEXIST ? " and is not such a record; name a new one" : "");
    if (file >= 0)
        close(file);
    return ok;
}

static bool record(ako_op *op, const struct request *request, ako_error *err)
{
    const char *dtype = dtype_info(request->signature->dtype)->name;
    json_auto_t *class = json_pack("[so]", dtype, call_class(request->signature, &request->call));
    autofree char *key = json_dumps(class, JSON_COMPACT);
    if (!key)
        return error_no_memory(err);
    pthread_mutex_lock(&op->lock);
    bool ok = true;
    if (!json_object_get(op->recorded, key)) {
        json_auto_t *miss = json_pack("{s:s, s:[s], s:[o], s:s}", "op", op->source, "dtypes", dtype,
                                      "shapes", call_to_json(request->signature, &request->call),
                                      "timing", op->cache->chained ? "chained" : "lone");
        if ((ok = append_line(op->cache->record, miss, err)))
            json_object_set_new(op->recorded, key, json_true());
    }
    pthread_mutex_unlock(&op->lock);
    return ok;
}

static bool check_can_tune(const ako_op *op, const struct shelf *shelf, void *stream,
                           ako_error *err)
{
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
    if (op->cache->bundle)
        return fail(err, AKO_NOT_TUNED,
                    "a bundle is read-only; tune this shape and export the bundle again");
    if (op->cache->on_miss == AKO_MISS_FAIL)
        return fail(err, AKO_NOT_TUNED,
                    "the miss policy is to fail; run 'ako tune' with this dtype and shape");
    if (shelf->context &&
        !CUDA_TRY(cuda_of(shelf->device)->driver, err, StreamIsCapturing, stream, &status))
        return false;
    return status == CU_STREAM_CAPTURE_STATUS_NONE ||
           fail(err, AKO_NOT_TUNED,
                "nothing can be tuned while a graph is captured; make this call once before the "
                "capture, or warm up its sizes (ako_warm, or op.warm in Python)");
}

/* A tune that reports a failure may still have stored a safe decision, so it is the search after it
 * that decides. Another thread may have done the work while this one waited for the lock. */
static bool fetch(ako_op *op, struct shelf *shelf, const struct request *request, bool reference,
                  const struct question *question, const struct decision **found, ako_error *err)
{
    ako_error why = {AKO_NOT_TUNED, "no kernel that passed can take this call; see 'ako explain'"};
    if (!shelf_find(op, shelf, request, reference, found, err))
        return false;
    if (*found)
        return true;
    if (!reference)
        program_tune(op, question, &why);
    if (!restock(op, shelf, reference ? question : NULL, err) ||
        !shelf_find(op, shelf, request, reference, found, err))
        return false;
    return *found || fail(err, AKO_NOT_TUNED, "%s", why.message);
}

static bool takes_reference(const ako_op *op, const struct request *request)
{
    return op->cache->on_miss == AKO_MISS_REFERENCE || request->has_empty_axis;
}

static bool serve_slowly(ako_op *op, struct shelf *shelf, const struct request *request,
                         void *stream, const struct decision **found, ako_error *err)
{
    json_auto_t *shape = call_to_json(request->signature, &request->call);
    autofree char *text = catalog_shape_text(shape);
    if (!shape || !text)
        return error_no_memory(err);
    struct question question = {shelf, dtype_info(request->signature->dtype)->name, text};
    bool reference = takes_reference(op, request) && !op->cache->bundle;
    bool ok = reference || check_can_tune(op, shelf, stream, err);
    if (ok) {
        pthread_mutex_lock(&op->miss_lock);
        ok = fetch(op, shelf, request, reference, &question, found, err);
        pthread_mutex_unlock(&op->miss_lock);
    }
    return ok || fail_within(
                     err, "no decision serves --dtype %s --shape %s%s on %s: ", question.dtype,
                     text, op->cache->chained ? " --timing chained" : "", shelf->device->info.name);
}

const struct decision *miss_serve(ako_op *op, struct shelf *shelf, const struct request *request,
                                  void *stream, ako_error *err)
{
    const struct decision *found = NULL;
    if (op->cache->record && !request->has_empty_axis && !record(op, request, err))
        return NULL;
    if (takes_reference(op, request) && !shelf_find(op, shelf, request, true, &found, err))
        return NULL;
    return found || serve_slowly(op, shelf, request, stream, &found, err) ? found : NULL;
}

static bool warm(ako_op *op, ako_dtype dtype, const char *shape, int device, ako_error *err)
{
    if ((unsigned)dtype >= DTYPE_COUNT || !op->signatures[dtype])
        return fail(err, AKO_BAD_INPUT, "the op does not take that dtype");
    bool is_pushed, ok = true;
    struct shelf *shelf = context_enter(op, device, &is_pushed, err);
    if (!shelf)
        return false;
    if (shape && !op->cache->bundle) {
        struct question question = {shelf, dtype_info((enum dtype)dtype)->name, shape};
        pthread_mutex_lock(&op->miss_lock);
        ok = (program_tune(op, &question, err) || err->status == AKO_CHECK_FAILED) &&
             restock(op, shelf, NULL, err);
        pthread_mutex_unlock(&op->miss_lock);
    }
    ok = ok && shelf_load_all(op, shelf, (enum dtype)dtype, err);
    context_leave(shelf, is_pushed);
    return ok;
}

ako_status ako_warm(ako_op *op, ako_dtype dtype, const char *shape, int device, ako_error *err)
{
    ako_error own, *reason = err ? err : &own;
    return op_status(op, op && warm(op, dtype, shape, device, reason), reason);
}
