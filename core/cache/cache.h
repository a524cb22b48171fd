/* Decisions on disk: {"format": 1, "entries": [entry, ...]}. An entry is
 *
 *   {"id": ten hex digits, from the key,
 *    "key": {"device", "op", "meaning", "dtype", "shape", "layout", "timing"},  see call_class
 *    "shape": the shape that was timed,
 *    "serves": {"axes": {"rows": [9, 16]}, "max_span": elements, "whole": `where` holds in all of it},
 *    "winner": {"variant", "params", "source": the variant's hash, "deterministic", "plan"},
 *    "own": {"serves", "winner"}: the best without a library, if the winner calls one,
 *    "bytes": read and written by one call, "copy_gbps": the card's measured copy rate,
 *    "candidates": [candidate, ...],  the winner first, then the timed by time, then the rest
 *    "origin": {"ako", "contract", "driver", "compiler", "variants": a hash of all that competed,
 *               "sm", "sm_count": as `where` saw them,
 *               "seed", "emulated", "spec": a shipped op's name, or a path from the cache's folder,
 *               "variant_files": [--variant paths from the cache's folder], if there were any,
 *               "real_inputs": {"digest", "count", "timed": one's name}, if any were checked,
 *               "input_files": [--inputs paths from the cache's folder], if there were any,
 *               "pytorch_us": of one call of the reference, if that is a PyTorch function,
 *               "tried", "space": candidates tried and possible, if a search left some out}}
 *
 * and a candidate is
 *
 *   {"variant", "params", "verdict": "ok|wrong|crashed|timeout|compile_error|skipped", "reason",
 *    "checked": "screen|full", "time_us", "noise": relative, "samples", "finalist",
 *    "skewed": whether its skewed build ran, on a GPU,
 *    "error_ulps", "error_share": of the budget, both where that share was largest,
 *    "failure": {"input": "large", "shape", "seed", and for a wrong value "tensor", "index": [..],
 *                "got", "expected", "budget" (numbers as text, since they may be nan or inf),
 *                "count": elements over budget; and "case", the shape of an earlier case, if it
 *                crashed or hung there and was not tried again}}
 *
 * where keys that do not apply are absent. The reference is the candidate with variant "reference".
 * Real numbers are stored to six significant digits.
 */
#pragma once
#include "base/error.h"
#include <glib.h>
#include <jansson.h>

enum {
    CACHE_FORMAT = 1,
    CONTRACT_VERSION = 2, /* raised when the contract catches more, so that `tune` checks again */
    OLDEST_SERVED_CONTRACT = 1, /* raised when what passed earlier can no longer be trusted */
};

struct cache;

/* Reads `path`, or $AKO_HOME/kernel_cache.json for NULL or "". A missing file is an empty cache; a damaged
 * or newer one is an error that says what to do. */
struct cache *cache_open(const char *path, ako_error *err);
/* For those who only read, to whom a named file that is missing is a mistake. */
struct cache *cache_open_existing(const char *path, ako_error *err);
/* Takes NULL. */
void cache_free(struct cache *cache);
typedef struct cache cache_handle;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(cache_handle, cache_free)
/* Absolute. */
const char *cache_path(const struct cache *cache);
/* Sorted by key. Borrowed, like cache_find's result, until the cache next changes. */
const json_t *cache_entries(const struct cache *cache);
const json_t *cache_find(const struct cache *cache, const json_t *key);
void cache_key_id(const json_t *key, char id[11]);

/* Fails now if cache_put would, for want of a writable folder. */
bool cache_check_writable(const struct cache *cache, ako_error *err);
/* Adds or replaces an entry, sets its "id", and writes the file. What other processes stored in the
 * meantime is kept, and on failure the file is as it was. */
bool cache_put(struct cache *cache, json_t *entry, ako_error *err);

/* The same for an array of entries to add and one of keys to remove, in one write. Either may be
 * NULL. A file that would not change is not touched. */
bool cache_update(struct cache *cache, const json_t *entries, const json_t *keys, ako_error *err);

/* `path` as entries hold it, relative to the cache's folder, and back. The caller g_frees each. */
char *cache_relative_path(const struct cache *cache, const char *path);
char *cache_absolute_path(const struct cache *cache, const char *relative);
