/* The scheduler that is linked into every module. Threads are fibers on one host thread. Each warp
 * runs as far ahead of the others as it can, and blocks, warps and lanes go in a drawn order. */
#include "runtime.h"
#include "stores.h"
#include <link.h>
#include <numeric>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

struct index3 {
    unsigned x, y, z;
};
index3 threadIdx, blockIdx, blockDim, gridDim;
unsigned ako_thread_rank;
cpu_arguments ako_arguments;

/* __shared__ is thread_local, so shared memory is the module's TLS segment: the static variables,
 * then this, which the linker gives to every extern one. */
alignas(1024) thread_local char ako_dynamic_shared[CPU_SHARED_BYTES];
extern "C" char __ehdr_start[], _end[];
/* See AKO_HOST_UNSEEN_FENCES. */
__attribute__((weak)) bool ako_has_unseen_fences;

/* Saves the running fiber in *from and continues `to`. */
extern "C" void ako_switch(void **from, void *to);
asm(".pushsection .text; ako_switch:"
    "push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15;"
    "mov %rsp, (%rdi); mov %rsi, %rsp;"
    "pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp; ret; .popsection");

namespace ako_host
{
namespace
{
constexpr int SAVED_REGISTERS = 6;
constexpr int STACK_GUARD_BYTES = CPU_STACK_BYTES / 4;
constexpr int INTERLEAVED_BLOCKS = 8, MAX_RESIDENT_BLOCKS = 512;
constexpr int POLLS_PER_TURN = 16;
constexpr int MAX_ENDED_BLOCKS = 256, WAITS_FOR_PLAIN_STORES = 8;
constexpr uintptr_t SHARED_MARGIN_BYTES = 1 << 20;

struct thread {
    void *context;
    int stack, source_lane;
    unsigned mask, polls, updates[2]; /* of global and of shared memory */
    uint64_t offered;
    exchanged received;
};

/* Sets of lanes. One that is alive and in none of the last four is running, or at the barrier. */
struct warp {
    unsigned alive, started, ready, yielded, exchanging, converging;
};

struct block {
    index3 index;
    int alive;
    unsigned ready_warps, warp_now;
    bool splits_updates;
    tally arriving, released;
    warp warps[32];
    char *saved_shared;
    store_log stores;
    thread threads[];
};

struct {
    cpu_launch launch;
    void (*kernel)();
    int thread_count, warp_count;
    index3 thread_indices[1024];
    uint64_t random;
    char *shared;
    size_t shared_bytes;
    block *resident[MAX_RESIDENT_BLOCKS];
    int resident_count;
    store_log ended[MAX_ENDED_BLOCKS]; /* of blocks that left stores hidden */
    int ended_count;
    int free_stacks[CPU_STACK_COUNT], free_count, used_stacks;
    void *home; /* the scheduler's context, while a thread runs */
    const char *fault;
    bool polled;
    uintptr_t recent_reads[64];
} grid;
block *current;

unsigned draw()
{
    grid.random = grid.random * 6364136223846793005U + 1442695040888963407U;
    return grid.random >> 32;
}

unsigned draw_member(unsigned set)
{
    unsigned turn = draw() >> 27;
    return (__builtin_ctz(set >> turn | set << (-turn & 31)) + turn) & 31;
}

thread &self() { return current->threads[ako_thread_rank]; }
warp &own_warp() { return current->warps[ako_thread_rank / 32]; }
unsigned own_bit() { return 1U << ako_thread_rank % 32; }

void wake(int warp_index, unsigned lanes)
{
    current->warps[warp_index].ready |= lanes;
    current->ready_warps |= unsigned(lanes != 0) << warp_index;
}

/* Makes a ready thread the running one. false if the block has none. */
bool pick_thread()
{
    block &b = *current;
    warp *w = &b.warps[b.warp_now];
    if (!w->ready && w->converging) {
        for (unsigned rest = w->converging; rest; rest &= rest - 1)
            b.threads[b.warp_now * 32 + __builtin_ctz(rest)].received.lanes = w->converging;
        wake(b.warp_now, w->converging);
        w->converging = 0;
    }
    if (!w->ready) {
        b.ready_warps &= ~(1U << b.warp_now);
        if (!b.ready_warps)
            return false;
        w = &b.warps[b.warp_now = draw_member(b.ready_warps)];
    }
    unsigned lane = draw_member(w->ready);
    w->ready &= ~(1U << lane);
    ako_thread_rank = b.warp_now * 32 + lane;
    threadIdx = grid.thread_indices[ako_thread_rank];
    return true;
}

void complete_barrier()
{
    block &b = *current;
    if (!b.alive || b.arriving.all < b.alive)
        return;
    b.released = b.arriving;
    b.arriving = {};
    b.stores.meet();
    for (int w = 0; w < grid.warp_count; w++)
        wake(w, b.warps[w].alive);
    b.warp_now = draw_member(b.ready_warps);
}

void complete_exchange(unsigned mask)
{
    warp &w = own_warp();
    thread *lanes = &current->threads[ako_thread_rank & ~31];
    unsigned members = mask & w.alive, ballot = 0;
    if (members & ~w.exchanging)
        return;
    for (unsigned rest = members; rest; rest &= rest - 1) {
        const thread &lane = lanes[__builtin_ctz(rest)];
        if ((lane.mask & w.alive) != members)
            return;
        ballot |= lane.offered ? rest & -rest : 0;
    }
    for (unsigned rest = members; rest; rest &= rest - 1) {
        thread &lane = lanes[__builtin_ctz(rest)];
        bool present = members >> lane.source_lane & 1;
        lane.received = {present ? lanes[lane.source_lane].offered : ~uint64_t(0), ballot, members};
    }
    w.exchanging &= ~members;
    wake(ako_thread_rank / 32, members);
}

/* Those who waited for the running thread need not any more. */
void retire_thread()
{
    warp &w = own_warp();
    w.alive &= ~own_bit();
    current->alive--;
    for (unsigned rest = w.exchanging; rest; rest &= (rest - 1) & w.exchanging)
        complete_exchange(current->threads[(ako_thread_rank & ~31) + __builtin_ctz(rest)].mask);
    complete_barrier();
}

void start_thread(int stack)
{
    own_warp().started |= own_bit();
    thread &t = self();
    t.stack = stack;
    t.polls = t.updates[0] = t.updates[1] = 0;
}

/* Threads that never wait follow each other on one stack, with no switch. */
void fiber_main()
{
    int stack = self().stack;
    for (;;) {
        grid.kernel();
        retire_thread();
        bool picked = pick_thread();
        if (picked && !(own_warp().started & own_bit())) {
            start_thread(stack);
            continue;
        }
        grid.free_stacks[grid.free_count++] = stack;
        void *unused;
        ako_switch(&unused, picked ? self().context : grid.home);
    }
}

char *stack_base(int stack) { return grid.launch.stacks->base + size_t(stack) * CPU_STACK_BYTES; }

/* The context of the thread just picked. */
void *picked_context()
{
    if (own_warp().started & own_bit())
        return self().context;
    int stack = grid.free_count ? grid.free_stacks[--grid.free_count] : grid.used_stacks++;
    if (stack == grid.launch.stacks->mapped_count) {
        if (mprotect(stack_base(stack) + STACK_GUARD_BYTES, CPU_STACK_BYTES - STACK_GUARD_BYTES,
                     PROT_READ | PROT_WRITE))
            abort();
        grid.launch.stacks->mapped_count++;
    }
    start_thread(stack);
    /* Staggered, or the tops of all stacks would compete for the same cache sets. */
    void **top = reinterpret_cast<void **>(stack_base(stack + 1) - stack % 251 * 320) - 2;
    *top = reinterpret_cast<void *>(fiber_main);
    return top - SAVED_REGISTERS;
}

void suspend()
{
    thread &from = self();
    if (!pick_thread())
        ako_switch(&from.context, grid.home);
    else if (&self() != &from)
        ako_switch(&from.context, picked_context());
}

/* Lets the rest of the block, and then the other blocks, run as far as they can. */
void yield()
{
    own_warp().yielded |= own_bit();
    suspend();
}

void admit_block(uint64_t rank)
{
    size_t bytes = sizeof(block) + grid.thread_count * sizeof(thread);
    block *b = static_cast<block *>(malloc(bytes + grid.shared_bytes));
    if (!b)
        abort();
    memset(b, 0, sizeof *b);
    b->index = {unsigned(rank % gridDim.x), unsigned(rank / gridDim.x % gridDim.y),
                unsigned(rank / gridDim.x / gridDim.y)};
    b->alive = grid.thread_count;
    b->splits_updates = draw() >> 31;
    for (int w = 0, left = b->alive; left > 0; w++, left -= 32)
        b->warps[w].alive = b->warps[w].yielded = left < 32 ? (1U << left) - 1 : ~0U;
    grid.resident[grid.resident_count++] = b;
}

/* Runs a block until it ends, or all its threads wait. */
void take_turn(block *b)
{
    current = b;
    blockIdx = b->index;
    /* The junk is NaN in every type, or else huge, for the sake of fmaxf, which drops NaN. */
    if (b->saved_shared)
        memcpy(grid.shared, b->saved_shared, grid.shared_bytes);
    else
        memset(grid.shared, draw() >> 31 ? 0xff : 0x7b, grid.shared_bytes);
    for (int w = 0; w < grid.warp_count; w++) {
        wake(w, b->warps[w].yielded);
        b->warps[w].yielded = 0;
    }
    if (!b->ready_warps) {
        grid.fault = "barrier deadlock: threads wait for others that never arrive";
        return;
    }
    b->warp_now = draw_member(b->ready_warps);
    pick_thread();
    b->stores.restore();
    ako_switch(&grid.home, picked_context());
    grid.home = nullptr;
    if (!grid.fault && (b->alive || b->stores.has_signalled))
        b->stores.hide();
    if (b->alive) {
        b->saved_shared = reinterpret_cast<char *>(b->threads + grid.thread_count);
        memcpy(b->saved_shared, grid.shared, grid.shared_bytes);
    }
}

/* What a block has not released when it ends stays hidden, if it told the others anything. */
void retire_block(block *b)
{
    bool hides = b->stores.has_signalled && b->stores.size() && !grid.fault;
    if (hides && grid.ended_count < MAX_ENDED_BLOCKS) {
        grid.ended[grid.ended_count++] = b->stores;
    } else {
        if (hides)
            b->stores.publish(false);
        b->stores.release();
    }
    free(b);
}

void publish_stores(bool volatile_only)
{
    for (int i = 0; i < grid.ended_count; i++) {
        grid.ended[i].publish(volatile_only);
        if (!volatile_only)
            grid.ended[i].release();
    }
    if (!volatile_only)
        grid.ended_count = 0;
    for (int i = 0; i < grid.resident_count; i++)
        grid.resident[i]->stores.publish(volatile_only);
}

/* Gives each resident block a turn. Returns whether one ended. */
bool take_turns()
{
    int count = grid.resident_count, kept = 0;
    for (int i = 0; i < count; i++) {
        block *b = grid.resident[i];
        if (!grid.fault)
            take_turn(b);
        if (b->alive && !grid.fault)
            grid.resident[kept++] = b;
        else
            retire_block(b);
    }
    grid.resident_count = kept;
    return kept < count;
}

bool has_room()
{
    return grid.resident_count < MAX_RESIDENT_BLOCKS &&
           (grid.resident_count + 1) * grid.thread_count <= CPU_STACK_COUNT;
}

/* Blocks come in a drawn order. While the resident ones only poll, they may be waiting for one that
 * a GPU would have started by now, so the lowest that is left joins them. Or they may be waiting for a
 * store, and each shows in the end. */
void run_blocks(uint64_t count, uint64_t *admitted)
{
    uint64_t left = count, drawn = draw() % count, step = draw() % count, lowest = 0, waits = 0;
    while (std::gcd(step, count) != 1)
        step++;
    auto admit = [&](uint64_t rank) {
        if (admitted[rank / 64] >> rank % 64 & 1)
            return false;
        admitted[rank / 64] |= uint64_t(1) << rank % 64;
        admit_block(rank);
        left--;
        return true;
    };
    while (!grid.fault && (left || grid.resident_count)) {
        while (left && grid.resident_count < INTERLEAVED_BLOCKS)
            admit(drawn = (drawn + step) % count);
        grid.polled = false;
        if (!take_turns() && grid.polled && left && has_room())
            while (!admit(lowest++))
                ;
        if (grid.polled && !grid.fault)
            publish_stores(++waits % WAITS_FOR_PLAIN_STORES != 0);
    }
    take_turns(); /* frees what a fault left */
    publish_stores(false);
}

int find_shared(dl_phdr_info *module, size_t, void *)
{
    if (module->dlpi_addr != reinterpret_cast<uintptr_t>(__ehdr_start))
        return 0;
    grid.shared = static_cast<char *>(module->dlpi_tls_data);
    return 1;
}

void locate_shared()
{
    /* The first use allocates the segment. */
    *static_cast<volatile char *>(ako_dynamic_shared) = 0;
    dl_iterate_phdr(find_shared, nullptr);
    grid.shared_bytes = ako_dynamic_shared - grid.shared + grid.launch.shared_bytes;
}

bool is_within(uintptr_t address, const void *start, size_t bytes)
{
    return address - reinterpret_cast<uintptr_t>(start) < bytes;
}

bool is_local(uintptr_t address)
{
    return is_within(address, stack_base(0), size_t(CPU_STACK_COUNT) * CPU_STACK_BYTES);
}

bool is_near_shared(uintptr_t address)
{
    return is_within(address + SHARED_MARGIN_BYTES, grid.shared, 2 * SHARED_MARGIN_BYTES);
}

/* Sees each load and store of a kernel that is not trusted. A store to where a load just went may
 * be half of an update that should be atomic, so others sometimes get to run in between. */
inline void on_access(uintptr_t address, size_t bytes, bool is_store, bool is_volatile = false)
{
    if (is_local(address))
        return;
    bool is_shared = is_near_shared(address);
    if (is_shared && !grid.launch.foreign_memory &&
        !(is_within(address, grid.shared, grid.shared_bytes) &&
          is_within(address + bytes - 1, grid.shared, grid.shared_bytes)) &&
        !is_within(address, __ehdr_start, _end - __ehdr_start))
        fault("illegal address in shared memory");
    uintptr_t &recent = grid.recent_reads[address / 4 % 64];
    if (!is_store) {
        recent = address;
    } else if (recent == address && current->splits_updates) {
        unsigned count = self().updates[is_shared]++;
        if (!(count & (count + 1)))
            yield();
    }
    if (is_volatile)
        signal(reinterpret_cast<void *>(address));
    if (is_store && !is_shared && grid.launch.hides_stores)
        current->stores.note(reinterpret_cast<void *>(address), bytes, ako_thread_rank / 32,
                             is_volatile);
}
} // namespace

void fence(bool for_grid)
{
    if (for_grid)
        current->stores.fence(ako_thread_rank / 32);
    else
        current->stores.meet();
    poll();
}

void signal(const volatile void *at)
{
    if (is_within(uintptr_t(at), grid.shared, grid.shared_bytes))
        return current->stores.meet();
    if (ako_has_unseen_fences)
        current->stores.fence(ako_thread_rank / 32);
    current->stores.signal(ako_thread_rank / 32);
}

exchanged exchange(unsigned mask, uint64_t value, int source_lane)
{
    if (!(mask & own_bit()))
        fault("illegal instruction: a lane is missing from its own mask");
    thread &t = self();
    t.mask = mask;
    t.offered = value;
    t.source_lane = source_lane;
    own_warp().exchanging |= own_bit();
    complete_exchange(mask);
    suspend();
    return t.received;
}

unsigned active_lanes()
{
    own_warp().converging |= own_bit();
    suspend();
    return self().received.lanes;
}

tally barrier(bool vote)
{
    current->arriving.yes += vote;
    current->arriving.all++;
    complete_barrier();
    suspend();
    return current->released;
}

void poll()
{
    unsigned count = self().polls++;
    grid.polled |= count >= POLLS_PER_TURN;
    if (count % POLLS_PER_TURN == 0)
        yield();
}

void abandon(const char *message)
{
    if (grid.home)
        fault(message);
}

void fault(const char *message)
{
    static char text[512];
    snprintf(text, sizeof text, "%s (block %u,%u,%u, thread %u,%u,%u)", message, blockIdx.x,
             blockIdx.y, blockIdx.z, threadIdx.x, threadIdx.y, threadIdx.z);
    grid.fault = text;
    void *unused;
    ako_switch(&unused, grid.home);
    __builtin_unreachable();
}

const char *run(const cpu_launch *launch, void (*kernel)())
{
    grid.launch = *launch;
    grid.kernel = kernel;
    ako_arguments = launch->arguments;
    grid.random = launch->seed ^ launch->seed >> 29;
    grid.fault = nullptr;
    grid.free_count = grid.used_stacks = grid.thread_count = 0;
    memset(grid.recent_reads, 0, sizeof grid.recent_reads);
    gridDim = {launch->grid[0], launch->grid[1], launch->grid[2]};
    blockDim = {launch->block[0], launch->block[1], launch->block[2]};
    for (unsigned z = 0; z < blockDim.z; z++)
        for (unsigned y = 0; y < blockDim.y; y++)
            for (unsigned x = 0; x < blockDim.x; x++)
                grid.thread_indices[grid.thread_count++] = {x, y, z};
    grid.warp_count = (grid.thread_count + 31) / 32;
    locate_shared();
    uint64_t count = uint64_t(gridDim.x) * gridDim.y * gridDim.z;
    uint64_t *admitted = static_cast<uint64_t *>(calloc(count / 64 + 1, sizeof *admitted));
    if (!admitted)
        return "invalid launch: too many blocks for the CPU device";
    run_blocks(count, admitted);
    free(admitted);
    return grid.fault;
}

/* The calls that -fsanitize=thread and -fsanitize=alignment put into a kernel end here. */
#define ACCESS_HOOKS(bytes)                                                                        \
    void __tsan_read##bytes(void *at) { on_access(uintptr_t(at), bytes, false); }                  \
    void __tsan_write##bytes(void *at) { on_access(uintptr_t(at), bytes, true); }                  \
    void __tsan_volatile_read##bytes(void *at) { poll(), __tsan_read##bytes(at); }                 \
    void __tsan_volatile_write##bytes(void *at) { on_access(uintptr_t(at), bytes, true, true); }

extern "C" {
ACCESS_HOOKS(1)
ACCESS_HOOKS(2)
ACCESS_HOOKS(4)
ACCESS_HOOKS(8)
ACCESS_HOOKS(16)
void __tsan_read_range(void *at, size_t bytes) { on_access(uintptr_t(at), bytes, false); }
void __tsan_write_range(void *at, size_t bytes) { on_access(uintptr_t(at), bytes, true); }
void __tsan_init() {}

/* A GPU keeps local variables in registers, which have no alignment. */
void __ubsan_handle_type_mismatch_v1(void *, void *at)
{
    if (!is_local(uintptr_t(at)))
        fault("misaligned address");
}

void __assert_fail(const char *condition, const char *file, unsigned line, const char *)
{
    char text[400];
    snprintf(text, sizeof text, "device-side assert: %s:%u: %s", file, line, condition);
    fault(text);
}
}
} // namespace ako_host
