/* What the CPU device and a host-compiled module agree on. The module carries the scheduler
 * (compile/host/runtime.cc), so fibers never run code of this program, sanitised or not. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

enum {
    CPU_SHARED_BYTES = 163 * 1024,
    CPU_STACK_COUNT = 16384,
    CPU_STACK_BYTES = 1 << 20, /* of which the lower part stays unmapped */
};

/* Address space for the fibers' stacks. Modules map them in order, as they need them. */
struct cpu_stacks {
    char *base;
    int mapped_count;
};

struct cpu_arguments {
    unsigned char bytes[4096];
    uint16_t offsets[128];
};

struct cpu_launch {
    unsigned grid[3], block[3];
    unsigned shared_bytes;
    uint64_t seed;
    bool foreign_memory, hides_stores; /* see struct device */
    struct cpu_arguments arguments;
    struct cpu_stacks *stacks;
};

/* What a kernel's symbol points to. */
struct cpu_kernel {
    /* Runs `thread` for each thread of the grid. Returns NULL, or the fault. */
    const char *(*run)(const struct cpu_launch *, void (*thread)(void));
    /* Makes `run` return `fault`, from a signal handler. Returns if no thread was running. */
    void (*abandon)(const char *fault);
    void (*thread)(void);
    int arg_count;
};
