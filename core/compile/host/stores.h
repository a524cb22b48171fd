/* Which of a block's stores to global memory the other blocks can see. They see one once a fence and
 * then a signal (an atomic, or a volatile store) have followed it, each in the same warp as the step
 * before or after a barrier. The others are undone for as long as the block is not running. A warp
 * counts as one thread here, which errs on the side of showing a store. */
#pragma once
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

namespace ako_host
{
/* All zero is the empty log. */
class store_log
{
    static constexpr unsigned MAX_STORES = 1 << 16;

    struct store {
        char *at;
        uint64_t time;
        unsigned char warp, bytes;
        bool is_volatile;
        char other[16]; /* what is not in memory now: the value before it, or its own */

        void swap()
        {
            char held[sizeof other];
            memcpy(held, at, bytes);
            memcpy(at, other, bytes);
            memcpy(other, held, bytes);
        }
    };

    /* The stores before these times are fenced, and are known to be so to all warps. */
    struct progress {
        uint64_t fenced, known;
    };

    store *stores;
    unsigned count, room;
    uint64_t now, last_meeting;
    progress own[32];       /* of each warp's own stores */
    progress everyones[32]; /* of all warps' stores, as far as each warp has taken them */
    uint64_t own_released[32], everyones_released;

    template <class Test> void drop_if(Test test)
    {
        unsigned kept = 0;
        for (unsigned i = 0; i < count; i++)
            if (!test(stores[i]))
                stores[kept++] = stores[i];
        count = kept;
    }

  public:
    bool has_signalled;

    /* Comes just before the store. One too wide to keep is seen at once, as are all in a full log. */
    void note(void *at, size_t bytes, int warp, bool is_volatile)
    {
        if (bytes > sizeof(store::other))
            return;
        if (count == MAX_STORES)
            count = 0;
        if (count == room) {
            room = room ? 2 * room : 256;
            stores = static_cast<store *>(realloc(stores, room * sizeof(store)));
            if (!stores)
                abort();
        }
        stores[count] = {static_cast<char *>(at), now++, uint8_t(warp), uint8_t(bytes),
                         is_volatile};
        memcpy(stores[count].other, at, bytes);
        count++;
    }

    void fence(int warp)
    {
        own[warp].fenced = now;
        everyones[warp].fenced = last_meeting;
    }

    /* A barrier, or anything else through which the warps may have synchronised. */
    void meet()
    {
        last_meeting = now;
        for (int warp = 0; count && warp < 32; warp++) {
            own[warp].known = own[warp].fenced;
            everyones[warp].known = everyones[warp].fenced;
        }
    }

    void signal(int from)
    {
        has_signalled = true;
        for (int warp = 0; count && warp < 32; warp++) {
            raise(own_released[warp], warp == from ? own[warp].fenced : own[warp].known);
            raise(everyones_released,
                  warp == from ? everyones[warp].fenced : everyones[warp].known);
        }
    }

    /* When the block's turn ends. */
    void hide()
    {
        drop_if([&](const store &s) {
            return s.time < everyones_released || s.time < own_released[s.warp];
        });
        for (unsigned i = count; i-- > 0;)
            stores[i].swap();
    }

    /* When its next turn starts. */
    void restore()
    {
        for (unsigned i = 0; i < count; i++)
            stores[i].swap();
    }

    /* Shows hidden stores for good. One that an earlier plain store overlaps waits for that. */
    void publish(bool volatile_only)
    {
        restore();
        drop_if([&](const store &s) { return s.is_volatile || !volatile_only; });
        hide();
    }

    unsigned size() const { return count; }
    void release() { free(stores); }

  private:
    static void raise(uint64_t &time, uint64_t to) { time = to > time ? to : time; }
};
} // namespace ako_host
