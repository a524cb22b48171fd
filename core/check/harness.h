/* The checker's own kernels, loaded on a device. */
#pragma once
#include "check/kernels/wire.h"
#include "device/device.h"
#include "spec/variant.h"

enum harness_kernel {
    HARNESS_DRAW_INPUT,
    HARNESS_POISON_MARGINS,
    HARNESS_LAY_ELEMENTS,
    HARNESS_LAY_LATE,
    HARNESS_AUDIT_ELEMENTS,
    HARNESS_AUDIT_MARGINS,
    HARNESS_DIRTY_SHARED,
    HARNESS_COMPARE_OUTPUT,
    HARNESS_DESCRIBE_WORST,
    HARNESS_WATCH_CLOCK,
    HARNESS_COPY_WORDS,
    HARNESS_POISON_UNREAD,
    HARNESS_KERNEL_COUNT
};

enum { HARNESS_MAX_PARTS = 6 };

struct harness {
    struct device *device;
    void *modules[HARNESS_MAX_PARTS], *functions[HARNESS_KERNEL_COUNT];
    struct buffer findings; /* a struct findings, or a struct watch */
};

/* Nothing can run before the harness, so for a GPU it is compiled in parts, side by side. */
int harness_part_count(const struct device_info *device);
/* To be built with no signature. */
struct variant *harness_variant(const struct device_info *device, int part);
/* `plans` has each part's. Whether or not it succeeds, harness_close undoes it. */
bool harness_open(struct harness *harness, struct device *device, const json_t *plans,
                  ako_error *err);
void harness_close(struct harness *harness);

/* Starts a launch, without arguments, whose threads stride over `count` items. */
void harness_prepare(const struct harness *harness, enum harness_kernel kernel, int64_t count,
                     struct launch *launch);
bool harness_launch(const struct harness *harness, const struct launch *launch, ako_error *err);
/* Runs one of the kernels that take views. `found` is the findings, for one that audits. */
bool harness_visit(const struct harness *harness, enum harness_kernel kernel,
                   const struct view *views, int count, int64_t found, ako_error *err);
bool harness_dirty_shared(const struct harness *harness, unsigned junk, ako_error *err);

bool harness_clear_findings(const struct harness *harness, ako_error *err);
bool harness_read_findings(const struct harness *harness, struct findings *findings,
                           ako_error *err);
/* Waits for queued work. */
bool harness_wait(const struct harness *harness, ako_error *err);

/* Makes a buffer at least this large. Its contents are lost if it grows. */
bool harness_reserve(const struct harness *harness, struct buffer *buffer, int64_t bytes,
                     ako_error *err);
void harness_release(const struct harness *harness, struct buffer *buffers, int count);
