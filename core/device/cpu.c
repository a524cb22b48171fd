/* The CPU device: guarded memory, modules from host_compile, and launches that run at once. */
#include "device/cpu_module.h"
#include "device/device.h"
#include <dlfcn.h>
#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

/* As far as a wrapped 32-bit index of 4-byte elements reaches. */
static const int64_t GUARD_BYTES = INT64_C(8) << 30;
static const int64_t MAX_BUFFER_BYTES = INT64_C(256) << 30;
static const size_t STACKS_BYTES = (size_t)CPU_STACK_COUNT * CPU_STACK_BYTES;

struct graph {
    struct launch launch;
    struct graph *next;
};

struct cpu {
    struct device device;
    struct cpu_stacks stacks;
    ako_error fault;
    struct graph *recorded, **record_tail; /* the tail is NULL unless recording */
    char signal_stack[1 << 16];
};

static void *pointer(int64_t address)
{
    return (void *)address; /* NOLINT(performance-no-int-to-ptr) */
}

static bool is_usable(struct device *device, ako_error *err)
{
    const ako_error *fault = &((struct cpu *)device)->fault;
    return fault->status == AKO_OK || fail(err, fault->status, "%s", fault->message);
}

static char *reserve(size_t bytes)
{
    char *base = mmap(NULL, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return base == MAP_FAILED ? NULL : base;
}

static bool cpu_start(struct device *device, ako_error *err)
{
    struct cpu_stacks *stacks = &((struct cpu *)device)->stacks;
    if (!stacks->base)
        stacks->base = reserve(STACKS_BYTES);
    return stacks->base || fail(err, AKO_UNAVAILABLE,
                                "the CPU device cannot reserve address space (%s); lift "
                                "`ulimit -v`",
                                strerror(errno));
}

static bool cpu_allocate(struct device *device, int64_t bytes, struct buffer *buffer,
                         ako_error *err)
{
    if (!is_usable(device, err))
        return false;
    if (bytes >= 0 && bytes <= MAX_BUFFER_BYTES) {
        int64_t page = sysconf(_SC_PAGESIZE);
        int64_t rounded = bytes ? (bytes + page - 1) / page * page : page;
        char *base = reserve(rounded + 2 * GUARD_BYTES);
        if (base && mprotect(base + GUARD_BYTES, rounded, PROT_READ | PROT_WRITE) == 0) {
            *buffer = (struct buffer){(int64_t)(base + GUARD_BYTES), rounded};
            return true;
        }
        if (base)
            munmap(base, rounded + 2 * GUARD_BYTES);
    }
    return fail(err, AKO_NO_MEMORY,
                "out of memory: the CPU device has no room for %" PRId64 " bytes", bytes);
}

static void cpu_release(struct device *device, struct buffer *buffer)
{
    (void)device;
    if (buffer->address)
        munmap(pointer(buffer->address - GUARD_BYTES), buffer->bytes + 2 * GUARD_BYTES);
    *buffer = (struct buffer){0};
}

static bool cpu_fill(struct device *device, int64_t address, int byte, int64_t bytes,
                     ako_error *err)
{
    if (bytes > 0)
        memset(pointer(address), byte, bytes);
    return is_usable(device, err);
}

static bool cpu_read(struct device *device, void *to, int64_t from, int64_t bytes, ako_error *err)
{
    if (bytes > 0)
        memmove(to, pointer(from), bytes);
    return is_usable(device, err);
}

static bool cpu_write(struct device *device, int64_t to, const void *from, int64_t bytes,
                      ako_error *err)
{
    return cpu_read(device, pointer(to), (int64_t)(intptr_t)from, bytes, err);
}

static bool cpu_load(struct device *device, const char *path, void **module, ako_error *err)
{
    if (!is_usable(device, err))
        return false;
    *module = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    return *module || fail(err, AKO_BAD_INPUT, "cannot load a kernel: %s", dlerror());
}

static void cpu_unload(struct device *device, void *module)
{
    (void)device;
    if (module)
        dlclose(module);
}

static bool cpu_function(struct device *device, void *module, const char *symbol, void **function,
                         ako_error *err)
{
    (void)device;
    *function = dlsym(module, symbol);
    return *function || fail(err, AKO_BAD_INPUT, "the binary has no kernel '%s'", symbol);
}

static const int FAULT_SIGNALS[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE};
enum { FAULT_SIGNAL_COUNT = sizeof FAULT_SIGNALS / sizeof *FAULT_SIGNALS };
static const struct cpu_kernel *running;

__attribute__((no_sanitize("address"))) static void on_fault(int number)
{
    running->abandon(number == SIGFPE   ? "integer division by zero"
                     : number == SIGILL ? "illegal instruction"
                                        : "illegal address");
    signal(number, SIG_DFL);
}

/* Returns NULL, or the fault. */
static const char *run_guarded(struct cpu *cpu, const struct cpu_kernel *kernel,
                               const struct cpu_launch *launch)
{
    /* The handler does not return, so it must not block its signal. */
    struct sigaction action = {.sa_handler = on_fault, .sa_flags = SA_ONSTACK | SA_NODEFER};
    struct sigaction saved[FAULT_SIGNAL_COUNT];
    stack_t stack = {.ss_sp = cpu->signal_stack, .ss_size = sizeof cpu->signal_stack}, saved_stack;
    running = kernel;
    sigaltstack(&stack, &saved_stack);
    for (int i = 0; i < FAULT_SIGNAL_COUNT; i++)
        sigaction(FAULT_SIGNALS[i], &action, &saved[i]);
    const char *fault = kernel->run(launch, kernel->thread);
    for (int i = 0; i < FAULT_SIGNAL_COUNT; i++)
        sigaction(FAULT_SIGNALS[i], &saved[i], NULL);
    sigaltstack(&saved_stack, NULL);
    return fault;
}

static bool execute(struct cpu *cpu, const struct launch *launch, ako_error *err)
{
    uint64_t *seed = &cpu->device.shuffle_seed;
    *seed = *seed * 6364136223846793005U + 1442695040888963407U;
    struct cpu_launch run = {.shared_bytes = launch->shared_bytes,
                             .seed = *seed,
                             .hides_stores = cpu->device.hides_stores,
                             .foreign_memory = cpu->device.foreign_memory,
                             .stacks = &cpu->stacks};
    memcpy(run.arguments.bytes, launch->arg_bytes, sizeof run.arguments.bytes);
    memcpy(run.arguments.offsets, launch->arg_offsets, sizeof run.arguments.offsets);
    memcpy(run.grid, launch->grid, sizeof run.grid);
    memcpy(run.block, launch->block, sizeof run.block);
    const char *fault = run_guarded(cpu, launch->function, &run);
    if (fault)
        error_set(&cpu->fault, AKO_FAULT, "%s", fault);
    return is_usable(&cpu->device, err);
}

static bool is_launchable(const struct launch *launch, ako_error *err)
{
    static const unsigned max_grid[] = {INT32_MAX, 65535, 65535}, max_block[] = {1024, 1024, 64};
    const unsigned *grid = launch->grid, *block = launch->block;
    for (int i = 0; i < 3; i++) {
        if (!grid[i] || grid[i] > max_grid[i] || !block[i] || block[i] > max_block[i] ||
            block[0] * block[1] * block[2] > 1024)
            return fail(err, AKO_FAULT, "invalid launch: grid (%u, %u, %u), block (%u, %u, %u)",
                        grid[0], grid[1], grid[2], block[0], block[1], block[2]);
        if (launch->cluster[i] > 1)
            return fail(err, AKO_RULED_OUT, "the CPU device has no clusters");
    }
    if (launch->shared_bytes > CPU_SHARED_BYTES)
        return fail(err, AKO_RULED_OUT, "it needs %u bytes of shared memory and the device has %d",
                    launch->shared_bytes, CPU_SHARED_BYTES);
    const struct cpu_kernel *kernel = launch->function;
    return launch->arg_count == kernel->arg_count ||
           fail(err, AKO_FAULT, "invalid launch: %d arguments for %d parameters", launch->arg_count,
                kernel->arg_count);
}

static bool cpu_launch(struct device *device, const struct launch *launch, ako_error *err)
{
    struct cpu *cpu = (struct cpu *)device;
    if (!is_usable(device, err) || !is_launchable(launch, err))
        return false;
    if (!cpu->record_tail)
        return execute(cpu, launch, err);
    struct graph *node = aligned_alloc(_Alignof(struct graph), sizeof *node);
    if (!node)
        return fail(err, AKO_NO_MEMORY, "out of memory");
    *node = (struct graph){.launch = *launch};
    *cpu->record_tail = node;
    cpu->record_tail = &node->next;
    return true;
}

static void cpu_discard(struct device *device, void *graph)
{
    (void)device;
    for (struct graph *node = graph, *next; node; node = next) {
        next = node->next;
        free(node);
    }
}

static bool cpu_record_begin(struct device *device, ako_error *err)
{
    struct cpu *cpu = (struct cpu *)device;
    cpu_discard(device, cpu->recorded);
    cpu->recorded = NULL;
    cpu->record_tail = &cpu->recorded;
    return is_usable(device, err);
}

static bool cpu_record_end(struct device *device, void **graph, ako_error *err)
{
    struct cpu *cpu = (struct cpu *)device;
    *graph = cpu->recorded;
    cpu->recorded = NULL;
    cpu->record_tail = NULL;
    return is_usable(device, err);
}

static double now_us(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

static bool cpu_replay(struct device *device, void *graph, double *time_us, ako_error *err)
{
    double start_us = now_us();
    bool ok = is_usable(device, err);
    for (const struct graph *node = graph; ok && node; node = node->next)
        ok = execute((struct cpu *)device, &node->launch, err);
    *time_us = now_us() - start_us;
    return ok;
}

static void cpu_close(struct device *device)
{
    struct cpu *cpu = (struct cpu *)device;
    cpu_discard(device, cpu->recorded);
    if (cpu->stacks.base)
        munmap(cpu->stacks.base, STACKS_BYTES);
    free(cpu);
}

static const struct device_ops CPU_OPS = {
    .close = cpu_close,
    .start = cpu_start,
    .allocate = cpu_allocate,
    .release = cpu_release,
    .fill = cpu_fill,
    .read = cpu_read,
    .write = cpu_write,
    .load = cpu_load,
    .unload = cpu_unload,
    .function = cpu_function,
    .launch = cpu_launch,
    .record_begin = cpu_record_begin,
    .record_end = cpu_record_end,
    .replay = cpu_replay,
    .discard = cpu_discard,
};

struct device *device_open_cpu(ako_error *err)
{
    struct cpu *cpu = calloc(1, sizeof *cpu);
    if (!cpu) {
        error_set(err, AKO_NO_MEMORY, "out of memory");
        return NULL;
    }
    cpu->device.ops = &CPU_OPS;
    cpu->device.info = (struct device_info){
        .name = "cpu",
        .uuid = "cpu",
        .driver = "none",
        .emulated = true,
        .sm = 80,
        .sm_count = 4,
        .memory_bytes = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE),
        .l2_bytes = 1 << 20,
        .shared_bytes = CPU_SHARED_BYTES,
    };
    return &cpu->device;
}
