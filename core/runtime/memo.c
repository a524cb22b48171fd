#include "runtime/runtime.h"
#include <string.h>

enum { PROBES = 8, MAX_SETTINGS_BYTES = 128 };

/* A tensor and a later output, which started `distance` after it. If their ranges met, a call must
 * have just that distance again; if not, any that keeps them apart. */
struct pair {
    int32_t first, second;
    int64_t first_bytes, second_bytes, distance;
};

/* After the key's words come the pairs, and then the launch as far as its last argument. */
struct memo_record {
    const struct decision *decision;
    int key_length, pair_count;
    size_t launch_bytes;
    uint64_t words[];
};

static inline void append(struct memo_key *key, int *length, uint64_t *hash, uint64_t word)
{
    key->words[(*length)++] = word;
    *hash = (*hash << 13 | *hash >> 51) + word * UINT64_C(0x9e3779b97f4a7c15);
}

void memo_make_key(const ako_call *call, struct memo_key *key)
{
    size_t settings_bytes = call->settings ? strlen(call->settings) : 0;
    int length = 0;
    uint64_t hash = 0, word;
    key->length = 0;
    if (!call->tensors || (unsigned)call->tensor_count > MAX_TENSORS ||
        (unsigned)call->scalar_count > MAX_SCALARS || (call->scalar_count && !call->scalars) ||
        settings_bytes > MAX_SETTINGS_BYTES)
        return;
    append(key, &length, &hash,
           call->tensor_count | call->scalar_count << 8 | settings_bytes << 16 |
               !call->scalars << 24);
    for (int i = 0; i < call->scalar_count; i++) {
        memcpy(&word, &call->scalars[i], sizeof word);
        append(key, &length, &hash, word);
    }
    for (size_t at = 0; at < settings_bytes; append(key, &length, &hash, word)) {
        word = 0;
        for (int i = 0; i < 8 && at < settings_bytes; i++)
            word = word << 8 | (unsigned char)call->settings[at++];
    }
    for (const ako_tensor *tensor = call->tensors; tensor < call->tensors + call->tensor_count;
         tensor++) {
        uint64_t align = (uintptr_t)tensor->data | FULL_ALIGN_BYTES;
        int rank = tensor->rank;
        if (!tensor->data || (unsigned)rank > AKO_MAX_RANK || (rank && !tensor->shape) ||
            length + 1 + 2 * rank > MEMO_KEY_WORDS)
            return;
        append(key, &length, &hash,
               (align & -align) | rank << 16 | !tensor->strides << 24 |
                   (uint64_t)tensor->dtype << 32);
        for (int d = 0; d < rank; d++)
            append(key, &length, &hash, tensor->shape[d]);
        for (int d = 0; tensor->strides && d < rank; d++)
            append(key, &length, &hash, tensor->strides[d]);
    }
    key->length = length;
    key->hash = (hash ^ hash >> 32) * UINT64_C(0x9e3779b97f4a7c15) >> 32;
}

static bool ranges_meet(const struct pair *pair, int64_t distance)
{
    return distance < pair->first_bytes && -distance < pair->second_bytes;
}

static bool pairs_hold(const struct pair *pairs, int count, const ako_tensor *tensors)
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

const struct decision *memo_find(const struct memo *memo, const struct memo_key *key,
                                 const ako_call *call, struct launch *launch)
{
    for (int probe = 0; key->length && probe < PROBES; probe++) {
        const struct memo_record *record = memo->slots[(key->hash + probe) % MEMO_SLOTS];
        if (!record)
            return NULL;
        const struct pair *pairs = (const struct pair *)(record->words + record->key_length);
        if (record->key_length != key->length ||
            memcmp(record->words, key->words, key->length * sizeof *key->words) != 0 ||
            !pairs_hold(pairs, record->pair_count, call->tensors))
            continue;
        memcpy(launch, pairs + record->pair_count, record->launch_bytes);
        const struct plan_step *step = record->decision->plan->steps;
        for (int i = 0; i < step->arg_count; i++)
            if (step->args[i].source == ARG_TENSOR)
                memcpy(launch->arg_bytes + launch->arg_offsets[i],
                       &call->tensors[step->args[i].index].data, sizeof(void *));
        return record->decision;
    }
    return NULL;
}

/* Only a tensor's own address can be filled in afterwards. */
static bool is_memorable(const struct plan *plan)
{
    const struct plan_step *step = plan->steps;
    for (int i = 0; i < step->arg_count; i++)
        if (step->args[i].source != ARG_TENSOR && step->args[i].source != ARG_SCALAR &&
            step->args[i].source != ARG_EXPR)
            return false;
    return plan->step_count == 1 && plan->scratch_count == 0 && step->symbol;
}

static int list_pairs(const struct request *request, struct pair *pairs)
{
    const struct call_tensor *tensors = request->call.tensors;
    int count = 0;
    for (int i = 0; i < request->signature->tensor_count; i++)
        for (int j = 0; request->signature->tensors[i].is_output && j < i; j++)
            pairs[count++] = (struct pair){j, i, overlap_range_bytes(request, j),
                                           overlap_range_bytes(request, i),
                                           tensors[i].address - tensors[j].address};
    return count;
}

void memo_add(struct memo *memo, const struct memo_key *key, const struct request *request,
              const struct decision *decision)
{
    struct launch launch = {0};
    struct pair pairs[MAX_TENSORS * MAX_TENSORS / 2];
    int probe = 0;
    while (key->length && probe < PROBES && memo->slots[(key->hash + probe) % MEMO_SLOTS])
        probe++;
    if (!key->length || probe == PROBES || memo->used_words >= MEMO_WORDS ||
        !is_memorable(decision->plan) ||
        !plan_bind(decision->plan, 0, &request->call, NULL, false, &launch, NULL))
        return;
    struct memo_record head = {decision, key->length, list_pairs(request, pairs),
                               offsetof(struct launch, arg_bytes) + launch.arg_end};
    size_t key_bytes = key->length * sizeof *key->words,
           pair_bytes = head.pair_count * sizeof *pairs;
    size_t words = (sizeof head + key_bytes + pair_bytes + head.launch_bytes + 7) / 8;
    size_t start = atomic_fetch_add(&memo->used_words, words);
    if (start + words > MEMO_WORDS)
        return;
    void *end = mempcpy(memo->words + start, &head, sizeof head);
    memcpy(mempcpy(mempcpy(end, key->words, key_bytes), pairs, pair_bytes), &launch,
           head.launch_bytes);
    /* If another thread has taken the slot, this record is lost, and a later call tries again. */
    const struct memo_record *empty = NULL;
    atomic_compare_exchange_strong(&memo->slots[(key->hash + probe) % MEMO_SLOTS], &empty,
                                   (const struct memo_record *)(memo->words + start));
}
