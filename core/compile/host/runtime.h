/* What a kernel's code asks of the scheduler. */
#pragma once
#include "cpu_module.h"

#pragma GCC visibility push(hidden)
namespace ako_host
{
struct exchanged {
    uint64_t value;  /* the source lane's; junk if that lane took no part */
    unsigned ballot; /* the lanes whose value was not zero */
    unsigned lanes;  /* the lanes that took part */
};

struct tally {
    int yes, all;
};

/* Waits for the living lanes of `mask`. */
exchanged exchange(unsigned mask, uint64_t value, int source_lane);
unsigned active_lanes();
/* Waits for the living threads of the block. */
tally barrier(bool vote);
/* The caller may be waiting for another thread or block, so now and then those get a turn. */
void poll();
void fence(bool for_grid);
/* An atomic or a volatile store there, which others may take as word that earlier stores are done. */
void signal(const volatile void *at);
[[noreturn]] void fault(const char *message);

const char *run(const cpu_launch *launch, void (*thread)());
void abandon(const char *message);
} // namespace ako_host
#pragma GCC visibility pop
