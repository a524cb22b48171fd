#include "base/error.h"
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void error_set(ako_error *err, ako_status status, const char *format, ...)
{
    if (!err)
        return;
    /* Formatted aside, because an argument may be err's own message. */
    ako_error next = {.status = status};
    va_list args;
    va_start(args, format);
    vsnprintf(next.message, sizeof next.message, format, args);
    va_end(args);
    *err = next;
}

void error_prefix(ako_error *err, const char *format, ...)
{
    if (!err)
        return;
    char prefix[sizeof err->message];
    va_list args;
    va_start(args, format);
    vsnprintf(prefix, sizeof prefix, format, args);
    va_end(args);
    error_set(err, err->status, "%s%s", prefix, err->message);
}
