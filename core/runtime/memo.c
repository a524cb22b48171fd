#include "runtime/runtime.h"
#include <string.h>

enum { PROBES = 8, CHUNK_WORDS = 4, MAX_RECORD_WORDS = 2048 };

/* A tensor and a later output, which started `distance` after it. If their ranges met, a call must
 * have just that distance again; if not, any that keeps them apart. */
struct pair {
    int32_t first, second;
    int64_t first_bytes, second_bytes, distance;
};

/* The legal values of an fp32 scalar. */
struct range {
    float low, high;
    int64_t scalar;
};

/* An argument that each call fills in. A tensor map starts with its address. */
enum blank_kind { BLANK_ADDRESS, BLANK_SCRATCH, BLANK_FLOAT, BLANK_DOUBLE, BLANK_NONE };
struct blank {
    uint16_t offset;     /* into arg_bytes */
    uint8_t kind, index; /* of a tensor, a region of scratch or a scalar */
};

/* A launch without the gaps in it. */
struct memo_step {
    uint16_t head_words, arg_words; /* whole chunks */
    uint16_t blank_count;
    uint64_t words[]; /* the launch as far as its last offset, its arguments, and the blanks */
};

_Static_assert(offsetof(struct tensor_map, address) == 0 && MEMO_KEY_WORDS <= UINT8_MAX,
               "as a record assumes");

static size_t in_words(size_t bytes)
{
    return (bytes + 7) / 8;
}

static size_t in_whole_chunks(size_t bytes)
{
    return (in_words(bytes) + CHUNK_WORDS - 1) / CHUNK_WORDS * CHUNK_WORDS;
}

/* Where the words of a call's key go: into a new key, or against those of a record. */
struct key_sink {
    struct memo_key *key;
    const struct memo_record *record;
    int length;
    uint64_t sum; /* the hash, or the bits that differ */
};

/* Inlined, so that each use keeps only its own kind of sink. */
#define SPECIALISED __attribute__((always_inline)) static inline

SPECIALISED bool has_room(const struct key_sink *sink, int words)
{
    return sink->length + words <= (sink->record ? sink->record->key_length : MEMO_KEY_WORDS);
}

SPECIALISED void append(struct key_sink *sink, uint64_t word)
{
    if (!sink->record) {
        /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): a sink has one or the other */
        sink->key->words[sink->length++] = word;
        sink->sum = (sink->sum << 13 | sink->sum >> 51) + word * UINT64_C(0x9e3779b97f4a7c15);
    } else {
        sink->sum |= sink->record->words[sink->length++] ^ word;
    }
}

/* Seven letters to a word and a last word that is not full, so the words say where they end. */
SPECIALISED bool append_settings(struct key_sink *sink, const char *text)
{
    for (int i = 7; i == 7;) {
        uint64_t word = 0;
        for (i = 0; i < 7 && *text; i++)
            word = word << 8 | (unsigned char)*text++;
        if (!has_room(sink, 1))
            return false;
        append(sink, word);
    }
    return true;
}

SPECIALISED bool append_tensor(struct key_sink *sink, const ako_tensor *tensor)
{
    uint64_t align = (uintptr_t)tensor->data | FULL_ALIGN_BYTES;
    const int64_t *shape = tensor->shape, *strides = tensor->strides;
    unsigned rank = tensor->rank;
    if (!tensor->data || rank > AKO_MAX_RANK || (!shape && rank) ||
        !has_room(sink, 1 + (int)(strides ? 2 * rank : rank)))
        return false;
    append(sink, (align & -align) | rank << 16 | !strides << 24 | (uint64_t)tensor->dtype << 32);
    for (unsigned d = 0; d < rank; d++)
        append(sink, shape[d]);
    for (unsigned d = 0; strides && d < rank; d++)
        append(sink, strides[d]);
    return true;
}

/* False for a call that has no key, or none that fits the sink. */
SPECIALISED bool append_call(struct key_sink *sink, const ako_op *op, const ako_call *call)
{
    bool has_settings = call->settings && *call->settings;
    if (!call->tensors || (unsigned)call->tensor_count > MAX_TENSORS ||
        (unsigned)call->scalar_count > MAX_SCALARS || (call->scalar_count && !call->scalars))
        return false;
    append(sink, call->tensor_count | call->scalar_count << 8 | has_settings << 16 |
                     !call->scalars << 24);
    /* An integer can decide which kernel admits the call. */
    for (unsigned left = op->integer_scalars & ((1U << call->scalar_count) - 1); left;
         left &= left - 1) {
        uint64_t word;
        if (!has_room(sink, 1))
            return false;
        memcpy(&word, &call->scalars[__builtin_ctz(left)], sizeof word);
        append(sink, word);
    }
    if (has_settings && !append_settings(sink, call->settings))
        return false;
    for (int i = 0; i < call->tensor_count; i++)
        if (!append_tensor(sink, &call->tensors[i]))
            return false;
    return true;
}

static bool ranges_meet(const struct pair *pair, int64_t distance)
{
    return distance < pair->first_bytes && -distance < pair->second_bytes;
}

static inline bool pairs_hold(const struct pair *pairs, int count, const ako_tensor *tensors)
{
    for (const struct pair *pair = pairs; pair < pairs + count; pair++) {
        int64_t distance =
            (intptr_t)tensors[pair->second].data - (intptr_t)tensors[pair->first].data;
        if (distance != pair->distance &&
            (ranges_meet(pair, distance) || ranges_meet(pair, pair->distance)))
            return false;
    }
    return true;
}

static inline bool ranges_hold(const struct range *ranges, int count, const double *scalars)
{
    for (const struct range *range = ranges; range < ranges + count; range++) {
        float value = (float)scalars[range->scalar];
        if (!(value >= range->low && value <= range->high))
            return false;
    }
    return true;
}

static const struct pair *pairs_of(const struct memo_record *record)
{
    return (const struct pair *)(record->words + record->key_length);
}

static const struct range *ranges_of(const struct memo_record *record)
{
    return (const struct range *)(pairs_of(record) + record->pair_count);
}

inline const struct memo_step *memo_first_step(const struct memo_record *record)
{
    return (const struct memo_step *)(ranges_of(record) + record->range_count);
}

SPECIALISED bool values_hold(const struct memo_record *record, const ako_call *call)
{
    return pairs_hold(pairs_of(record), record->pair_count, call->tensors) &&
           ranges_hold(ranges_of(record), record->range_count, call->scalars);
}

__attribute__((noinline)) static const struct memo_record *
look_up(struct memo *memo, const ako_op *op, const ako_call *call, struct memo_key *key)
{
    struct key_sink sink = {.key = key};
    key->length = append_call(&sink, op, call) ? sink.length : 0;
    key->hash = (sink.sum ^ sink.sum >> 32) * UINT64_C(0x9e3779b97f4a7c15) >> 32;
    for (int probe = 0; key->length && probe < PROBES; probe++) {
        const struct memo_record *record = memo->slots[(key->hash + probe) % MEMO_SLOTS];
        if (!record)
            return NULL;
        if (record->key_length == key->length &&
            memcmp(record->words, key->words, key->length * sizeof *key->words) == 0 &&
            values_hold(record, call)) {
            atomic_store_explicit(&memo->latest, record, memory_order_release);
            return record;
        }
    }
    return NULL;
}

inline const struct memo_record *memo_find(struct memo *memo, const ako_op *op,
                                           const ako_call *call, struct memo_key *key)
{
    struct key_sink sink = {.record = atomic_load_explicit(&memo->latest, memory_order_acquire)};
    if (sink.record && append_call(&sink, op, call) && !sink.sum &&
        sink.length == sink.record->key_length && values_hold(sink.record, call))
        return sink.record;
    return look_up(memo, op, call, key);
}

static inline void fill_in(struct blank blank, const ako_call *call, const int64_t starts[2],
                           unsigned char *cell)
{
    if (blank.kind == BLANK_ADDRESS) {
        memcpy(cell, &call->tensors[blank.index].data, sizeof(void *));
    } else if (blank.kind == BLANK_SCRATCH) {
        int64_t offset;
        memcpy(&offset, cell, sizeof offset);
        memcpy(cell, &(int64_t){starts[blank.index] + offset}, sizeof offset);
    } else if (blank.kind == BLANK_FLOAT) {
        memcpy(cell, &(float){(float)call->scalars[blank.index]}, sizeof(float));
    } else {
        memcpy(cell, &(double){(float)call->scalars[blank.index]}, sizeof(double));
    }
}

/* For so few words, a call of memcpy would cost more than the copy. */
static inline const uint64_t *copy_words(void *to, const uint64_t *from, size_t count)
{
    for (size_t i = 0; i < count; i += CHUNK_WORDS) {
        memcpy((char *)to + 8 * i, from + i, sizeof(uint64_t[CHUNK_WORDS]));
        __asm__(""); /* keeps the loop */
    }
    return from + count;
}

inline const struct memo_step *memo_bind(const struct memo_step *step, const ako_call *call,
                                         const int64_t starts[2], struct launch *launch)
{
    const uint64_t *args = copy_words(launch, step->words, step->head_words),
                   *rest = copy_words(launch->arg_bytes, args, step->arg_words);
    const struct blank *blanks = (const struct blank *)rest;
    for (int i = 0; i < step->blank_count; i++)
        fill_in(blanks[i], call, starts, launch->arg_bytes + blanks[i].offset);
    return (const struct memo_step *)(rest + in_words(step->blank_count * sizeof *blanks));
}

/* A record while it is written. Past the end, only `length` goes on. */
struct draft {
    size_t length;
    uint64_t words[MAX_RECORD_WORDS];
};

static void put(struct draft *draft, const void *data, size_t bytes)
{
    if (draft->length + in_words(bytes) <= MAX_RECORD_WORDS)
        memcpy(draft->words + draft->length, data, bytes);
    draft->length += in_words(bytes);
}

static int put_pairs(struct draft *draft, const struct request *request)
{
    const struct call_tensor *tensors = request->call.tensors;
    int count = 0;
    for (int i = 0; i < request->signature->tensor_count; i++)
        for (int j = 0; request->signature->tensors[i].is_output && j < i; j++, count++)
            put(draft,
                &(struct pair){j, i, overlap_range_bytes(request, j),
                               overlap_range_bytes(request, i),
                               tensors[i].address - tensors[j].address},
                sizeof(struct pair));
    return count;
}

static int put_ranges(struct draft *draft, const struct signature *signature, int given)
{
    int count = 0;
    for (int i = 0; i < given; i++) {
        const struct scalar *scalar = &signature->scalars[i];
        if (scalar->dtype != DTYPE_FP32)
            continue;
        put(draft, &(struct range){(float)scalar->low, (float)scalar->high, i},
            sizeof(struct range));
        count++;
    }
    return count;
}

static struct blank blank_for(const struct plan *plan, const struct plan_arg *arg,
                              int given_scalars)
{
    const struct plan_map *map = arg->source == ARG_MAP ? &plan->maps[arg->index] : NULL;
    if (arg->source == ARG_SCRATCH || (map && map->scratch >= 0))
        return (struct blank){0, BLANK_SCRATCH,
                              plan->scratch[map ? map->scratch : arg->index].zeroed};
    if (arg->source == ARG_TENSOR || map)
        return (struct blank){0, BLANK_ADDRESS, map ? map->tensor : arg->index};
    if (arg->source == ARG_SCALAR && arg->index < given_scalars &&
        (arg->kind == 'f' || arg->kind == 'd'))
        return (struct blank){0, arg->kind == 'f' ? BLANK_FLOAT : BLANK_DOUBLE, arg->index};
    return (struct blank){0, BLANK_NONE, 0};
}

static void put_step(struct draft *draft, const struct plan *plan, const struct plan_step *step,
                     const struct launch *launch, int given_scalars)
{
    struct blank blanks[MAX_ARGS];
    size_t head_bytes = (const char *)&launch->arg_offsets[step->arg_count] - (const char *)launch,
           arg_bytes = step->arg_count ? launch->arg_end : 0;
    struct memo_step head = {in_whole_chunks(head_bytes), in_whole_chunks(arg_bytes), 0};
    for (int i = 0; i < step->arg_count; i++) {
        struct blank blank = blank_for(plan, &step->args[i], given_scalars);
        blank.offset = launch->arg_offsets[i];
        if (blank.kind != BLANK_NONE)
            blanks[head.blank_count++] = blank;
    }
    put(draft, &head, sizeof head);
    put(draft, launch, head.head_words * sizeof(uint64_t));
    put(draft, launch->arg_bytes, head.arg_words * sizeof(uint64_t));
    put(draft, blanks, head.blank_count * sizeof *blanks);
}

static bool write_record(struct draft *draft, const struct memo_key *key, const ako_call *call,
                         const struct request *request, const struct decision *decision,
                         const struct scratch_layout *scratch)
{
    const struct plan *plan = decision->plan;
    struct memo_record head = {decision,
                               {scratch->bytes[0], scratch->bytes[1]},
                               .key_length = key->length,
                               .step_count = plan->step_count};
    struct launch launch;
    draft->length = in_words(sizeof head);
    put(draft, key->words, key->length * sizeof *key->words);
    head.pair_count = put_pairs(draft, request);
    head.range_count = put_ranges(draft, request->signature, call->scalar_count);
    memcpy(draft->words, &head, sizeof head);
    for (int i = 0; i < plan->step_count; i++) {
        if (!plan_bind(plan, i, &request->call, scratch->offsets, true, &launch, NULL))
            return false;
        put_step(draft, plan, &plan->steps[i], &launch, call->scalar_count);
    }
    return draft->length <= MAX_RECORD_WORDS;
}

void memo_add(struct memo *memo, const struct memo_key *key, const ako_call *call,
              const struct request *request, const struct decision *decision,
              const struct scratch_layout *scratch)
{
    struct draft draft;
    int probe = 0;
    while (key->length && probe < PROBES && memo->slots[(key->hash + probe) % MEMO_SLOTS])
        probe++;
    if (!key->length || probe == PROBES || memo->used_words >= MEMO_WORDS ||
        !write_record(&draft, key, call, request, decision, scratch))
        return;
    size_t start = atomic_fetch_add(&memo->used_words, draft.length);
    if (start + draft.length > MEMO_WORDS)
        return;
    memcpy(memo->words + start, draft.words, draft.length * sizeof *draft.words);
    /* If another thread has taken the slot, this record is lost, and a later call tries again. */
    const struct memo_record *empty = NULL;
    atomic_compare_exchange_strong(&memo->slots[(key->hash + probe) % MEMO_SLOTS], &empty,
                                   (const struct memo_record *)(memo->words + start));
}
