/* Errors as values. Wherever an ako_error is taken, NULL means that the caller wants no reason. */
#pragma once
#include "ako.h"
#include <stdbool.h>

/* Sets err. Returns false, so that a caller can `return fail(...)`. */
#define fail(err, ...) (error_set(err, __VA_ARGS__), false)
/* Puts text in front of err's message. Returns false. */
#define fail_within(err, ...) (error_prefix(err, __VA_ARGS__), false)

__attribute__((format(printf, 3, 4))) void error_set(ako_error *err, ako_status status,
                                                     const char *format, ...);
__attribute__((format(printf, 2, 3))) void error_prefix(ako_error *err, const char *format, ...);

/* The host is out of memory. Returns false. */
static inline bool error_no_memory(ako_error *err)
{
    return fail(err, AKO_UNAVAILABLE, "out of host memory");
}
