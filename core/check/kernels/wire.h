/* What the checker and its kernels pass each other. C and CUDA C++ both read this file. */
#ifndef AKO_WIRE_H
#define AKO_WIRE_H
#ifndef __cplusplus
#include <stdbool.h>
#endif

enum { WIRE_RANK = 6, WIRE_VIEWS = 16, WIRE_THREADS = 256 };

/* One element of the oracle's result: a right kernel is within drift + noise of value. */
struct expected {
    double value;
    float drift, noise;
};

/* A sum that a later statement goes on with, and what the oracle knows of its terms. */
struct kept_total {
    struct expected sum;
    float count, size, grid;
};

enum pattern {
    PATTERN_NORMAL,
    PATTERN_UNEVEN, /* each row has a scale of its own */
    PATTERN_HEAVY_TAILED,
    PATTERN_SCATTERED, /* each element has a scale of its own, from 2^-12 to 2^14 */
    PATTERN_SPIKES,    /* at the ends of each row */
    PATTERN_RAMP,      /* rising along even rows, falling along odd ones */
    PATTERN_BLIPS,     /* zero but for a few ones */
    PATTERN_SPARSE,    /* mostly zero, with whole rows of zeros */
    PATTERN_SPECIAL,
    PATTERN_COVERING,
    PATTERN_BALANCED,      /* zero but for a pair of opposite neighbours once in a `period` */
    PATTERN_BALANCED_ONES, /* likewise, so that sums are exact at a whole offset */
};

enum bounds { BOUNDS_NONE, BOUNDS_RANGE, BOUNDS_BELOW, BOUNDS_LENGTHS, BOUNDS_OFFSETS };

/* What an input of lengths or offsets makes of its sequences. */
enum lengths {
    LENGTHS_RAGGED,
    LENGTHS_USUAL,    /* about `usual_length`, or else as long as they can all be */
    LENGTHS_SHORT,    /* from 0 to 3 */
    LENGTHS_LOPSIDED, /* one has everything */
    LENGTHS_PADDED,   /* the second half is empty */
    LENGTHS_EMPTY,
};

/* Where in their range the values of masks, labels and other bounded inputs lie. */
enum extremes {
    EXTREMES_MIXED,
    EXTREMES_LEAST,
    EXTREMES_GREATEST,
    EXTREMES_NEAR_ZERO,
    EXTREMES_ALSO, /* every index is the one that stands for none */
    EXTREMES_RUNS, /* each row has one end up to some place, and then the other */
};

/* How to fill one dense input. */
struct draw {
    long long address, count, row_length;
    unsigned long long seed;
    int dtype, pattern;
    float scale, offset;
    int bounds, extremes;
    int lengths, usual_length;
    float spread; /* of usual lengths, as a share of them */
    bool distinct, may_end_short, last_indices;
    double low, high;
    long long limit;
    bool has_also; /* an index may also be this: */
    long long also;
    int special_count;
    float specials[3];
    /* Covering: along the dimension of `extent` positions, `inner` elements apart, one position in
     * each `period` is not zero. Which one moves on with the other dimensions, from `phase`. */
    long long inner, extent, period, phase;
    bool towering;
};

/* A `partly_used` input, and a byte for each of its rows that says if the oracle read it. */
struct unread {
    long long address, marks, count, row_length;
    unsigned long long poison;
    int element_bytes;
};

enum role {
    ROLE_CONSTANT, /* like an input, but no predecessor writes it */
    ROLE_INPUT,    /* starts as its master and must end so */
    ROLE_UPDATED,  /* starts as its master */
    ROLE_OUTPUT,   /* starts as poison */
    ROLE_ZEROED,   /* starts as zero and must end so */
};

/* A tensor or scratch buffer as a candidate sees it. Sizes are in elements. */
struct view {
    long long address, master;
    long long extents[WIRE_RANK], strides[WIRE_RANK];
    long long count, span;
    long long before, after; /* the poisoned margins */
    long long copies, pitch; /* for timing: this many of it, `pitch` apart */
    unsigned long long poison;
    short id, rank, role, element_bytes;
    bool dense, poison_gaps;
};

struct views {
    struct view at[WIRE_VIEWS];
};

/* What comparisons found. All zero is the empty tally. */
struct tally {
    unsigned long long wrong, unwritten;
    unsigned long long worst;    /* orders wrong elements by their excess, then by index */
    unsigned long long bounded;  /* elements that have a finite budget */
    unsigned long long telling;  /* elements where zero would be wrong */
    unsigned long long far;      /* elements that allclose at 1e-2 would refuse */
    unsigned long long checksum; /* of the output's bits */
    /* Sums of signed errors as shares of the budget, and of the share that may have one sign. */
    double lean_outward, lean_upward, lean_allowed;
    unsigned long long lean_count;
    float ulps, share;        /* of the largest share; as one 64-bit word, they order by it */
    float absolute, relative; /* the largest errors, as other benchmarks count them */
};

enum { WORST_INDEX_BITS = 40 };

struct element {
    long long index;
    double got, value, budget;
    bool unwritten;
};

/* All that one run showed. Positions are kept as POSITION_TOP - position, so that 0 is "none". */
#define POSITION_TOP (1LL << 62)
struct findings {
    struct tally tallies[WIRE_VIEWS];
    struct element worst[WIRE_VIEWS];
    unsigned long long changed[4 * WIRE_VIEWS]; /* by view id: the first element that changed */
    unsigned long long strayed[4 * WIRE_VIEWS]; /* the first offset written outside the elements */
    bool written_early[4 * WIRE_VIEWS];         /* before the predecessor had ended */
};

/* One slice of one output against the oracle. */
struct comparison {
    struct view view;
    long long expected, first, count;
    long long findings;
    int dtype, tensor;
};

/* What a thread saw while it spun. */
struct watch {
    long long elapsed_ns, longest_gap_ns, cycles;
};

#endif
