/* Remembers the outcome of a call, so that one that differs only in its addresses skips every check
 * and expression. Records are written once, into memory set aside with the shelf, so the memo takes
 * no lock and allocates nothing. A call that finds no room just takes the long way each time. */
#pragma once
#include "plan/plan.h"
#include <stdatomic.h>

enum { MEMO_SLOTS = 1 << 14, MEMO_WORDS = 1 << 20, MEMO_KEY_WORDS = 192 };

struct decision;
struct request;

/* All that decides a call's launch, apart from where its tensors are. */
struct memo_key {
    int length; /* 0 for a call that cannot be remembered */
    uint64_t hash;
    uint64_t words[MEMO_KEY_WORDS];
};

struct memo {
    const struct memo_record *_Atomic slots[MEMO_SLOTS];
    atomic_size_t used_words;
    uint64_t words[MEMO_WORDS];
};

/* Takes any call, legal or not. */
void memo_make_key(const ako_call *call, struct memo_key *key);
/* Returns the decision and, with `chained` unset, the call's one launch; or NULL. */
const struct decision *memo_find(const struct memo *memo, const struct memo_key *key,
                                 const ako_call *call, struct launch *launch);
/* Does nothing for a plan with scratch or several steps. */
void memo_add(struct memo *memo, const struct memo_key *key, const struct request *request,
              const struct decision *decision);
