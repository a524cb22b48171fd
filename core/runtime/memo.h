/* Remembers the outcome of a call, so that one that differs only in its addresses and its fp32
 * scalars skips every expression and all but a few checks. Records are written once, into memory set
 * aside with the shelf, so the memo takes no lock and allocates nothing. A call that finds no room
 * just takes the long way each time.
 *
 * The driver's launch empties the processor's nearest caches, so a hit costs what it touches. A
 * record is therefore one run of memory, and a hit reads neither the plan nor the signature. */
#pragma once
#include "plan/plan.h"
#include <stdatomic.h>

enum { MEMO_SLOTS = 1 << 14, MEMO_WORDS = 1 << 20, MEMO_KEY_WORDS = 192 };

struct decision;
struct request;
struct scratch_layout;

/* All that decides a call's launch, apart from its addresses and fp32 scalars. */
struct memo_key {
    int length; /* 0 for a call that cannot be remembered */
    uint64_t hash;
    uint64_t words[MEMO_KEY_WORDS];
};

struct memo_record {
    const struct decision *decision;
    int64_t scratch_bytes[2]; /* as in a scratch_layout */
    uint8_t key_length, pair_count, range_count, step_count;
    uint64_t words[]; /* the key, the pairs, the ranges and the steps */
};

struct memo {
    const struct memo_record *_Atomic latest; /* is tried before any key is made */
    const struct memo_record *_Atomic slots[MEMO_SLOTS];
    atomic_size_t used_words;
    uint64_t words[MEMO_WORDS];
};

/* Takes any call, legal or not. Returns a record that serves it, or NULL and its key. */
const struct memo_record *memo_find(struct memo *memo, const ako_op *op, const ako_call *call,
                                    struct memo_key *key);
const struct memo_step *memo_first_step(const struct memo_record *record);
/* Makes the launch that plan_bind would with `chained` set, given where each region of scratch
 * starts; no argument can be pushed onto it. Returns the next step. */
const struct memo_step *memo_bind(const struct memo_step *step, const ako_call *call,
                                  const int64_t starts[2], struct launch *launch);
void memo_add(struct memo *memo, const struct memo_key *key, const ako_call *call,
              const struct request *request, const struct decision *decision,
              const struct scratch_layout *scratch);
