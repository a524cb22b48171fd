#include "tune/search.h"
#include <inttypes.h>

enum {
    ELITE = 12,         /* how many of the fastest are bred from */
    FIRST_SAMPLES = 24, /* timed before any is */
    BREEDING_TRIES = 200,
};
static const double RANDOM_SHARE = 0.15;

/* Steps by a number coprime to the family's size, which visits each index once. */
struct walk {
    int64_t at, step, left;
    GHashTable *taken;
};

struct result {
    struct pick pick;
    double time_us;
};

struct search {
    const struct space *space;
    bool guided;
    GRand *random;
    struct walk *walks;
    int turn, reported;
    GArray *elite; /* fastest first */
};

static int64_t greatest_common_divisor(int64_t a, int64_t b)
{
    while (b) {
        int64_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

/* A step near the golden ratio spreads any stretch of the walk evenly. */
static struct walk walk_start(const struct search *search, int64_t size)
{
    struct walk walk = {.step = 1, .left = size, .taken = g_hash_table_new(NULL, NULL)};
    if (!search->guided)
        return walk;
    walk.at = (int64_t)(g_rand_double(search->random) * (double)size);
    walk.step = (int64_t)(0.618033988749895 * (double)size) + 1;
    while (greatest_common_divisor(walk.step, size) != 1)
        walk.step++;
    return walk;
}

static bool check_small_enough(const struct space *space, ako_error *err)
{
    int64_t size = space_size(space), admitted = 0;
    for (int i = 0; size <= MAX_WHOLE_SPACE && i < space->count; i++)
        for (int64_t index = 0; index < space->families[i].size && admitted <= MAX_WHOLE_ADMITTED;
             index++)
            admitted += space_admits(space, (struct pick){i, index}, NULL);
    if (size <= MAX_WHOLE_SPACE && admitted <= MAX_WHOLE_ADMITTED)
        return true;
    return fail(err, AKO_BAD_INPUT,
                "the variants have %" PRId64
                " combinations of params, too many to try whole (the limit is %d, "
                "of which `where` admits %d). Search them with `ako tune --budget SECONDS`, or "
                "check some with --only",
                size, MAX_WHOLE_SPACE, MAX_WHOLE_ADMITTED);
}

struct search *search_new(const struct space *space, bool guided, uint64_t seed, ako_error *err)
{
    if (!guided && !check_small_enough(space, err))
        return NULL;
    struct search *search = g_new0(struct search, 1);
    search->space = space;
    search->guided = guided;
    search->random = g_rand_new_with_seed((guint32)(seed ^ seed >> 32));
    search->elite = g_array_new(false, false, sizeof(struct result));
    search->walks = g_new0(struct walk, space->count);
    for (int i = 0; i < space->count; i++)
        search->walks[i] = walk_start(search, space->families[i].size);
    return search;
}

void search_free(struct search *search)
{
    if (!search)
        return;
    for (int i = 0; i < search->space->count; i++)
        g_hash_table_unref(search->walks[i].taken);
    g_free(search->walks);
    g_array_unref(search->elite);
    g_rand_free(search->random);
    g_free(search);
}

bool search_take(struct search *search, struct pick pick)
{
    return space_admits(search->space, pick, NULL) &&
           g_hash_table_add(search->walks[pick.family].taken, GSIZE_TO_POINTER(pick.index));
}

bool search_is_exhausted(const struct search *search)
{
    for (int i = 0; i < search->space->count; i++)
        if (search->walks[i].left)
            return false;
    return true;
}

/* A guided search gives the families turns, so that a small one is not lost beside a huge one. */
static bool walk_on(struct search *search, int64_t deadline_us, struct pick *pick)
{
    for (int steps = 1; !search_is_exhausted(search); steps++) {
        struct walk *walk = &search->walks[search->turn];
        *pick = (struct pick){search->turn, walk->at};
        bool found = walk->left && search_take(search, *pick);
        walk->left -= walk->left > 0;
        walk->at = (walk->at + walk->step) % search->space->families[search->turn].size;
        if (!walk->left || (search->guided && (found || steps % 1024 == 0)))
            search->turn = (search->turn + 1) % search->space->count;
        if (found)
            return true;
        if (steps % 1024 == 0 && g_get_monotonic_time() > deadline_us)
            break;
    }
    return false;
}

static struct pick choose_parent(struct search *search)
{
    double share = g_rand_double(search->random);
    return g_array_index(search->elite, struct result, (guint)(share * share * search->elite->len))
        .pick;
}

/* Mostly to the next value, since lists of sizes are in order. */
static void mutate(struct search *search, const struct family *family, int *digits)
{
    int param = g_rand_int_range(search->random, 0, family->param_count);
    int radix = (int)json_array_size(family->choices[param]);
    int moved = g_rand_boolean(search->random)
                    ? digits[param] + (g_rand_boolean(search->random) ? 1 : -1)
                    : g_rand_int_range(search->random, 0, radix);
    digits[param] = CLAMP(moved, 0, radix - 1);
}

/* Crosses two fast candidates, or changes one: in more params as its neighbours get used up. */
static bool breed(struct search *search, struct pick *pick)
{
    for (int tries = 0; tries < BREEDING_TRIES; tries++) {
        struct pick parent = choose_parent(search), mate = choose_parent(search);
        const struct family *family = &search->space->families[parent.family];
        int digits[MAX_PARAMS] = {0}, others[MAX_PARAMS] = {0};
        space_digits(family, parent.index, digits);
        bool crosses = mate.family == parent.family && g_rand_int_range(search->random, 0, 4) == 0;
        space_digits(family, crosses ? mate.index : parent.index, others);
        for (int i = 0; i < family->param_count; i++)
            digits[i] = g_rand_boolean(search->random) ? digits[i] : others[i];
        int changes = crosses ? 0 : 1 + g_rand_int_range(search->random, 0, 2 + tries / 50);
        for (int i = 0; family->param_count && i < changes; i++)
            mutate(search, family, digits);
        *pick = (struct pick){parent.family, space_index(family, digits)};
        if (search_take(search, *pick))
            return true;
    }
    return false;
}

bool search_next(struct search *search, int64_t deadline_us, struct pick *pick)
{
    bool breeds = search->guided && search->reported >= FIRST_SAMPLES &&
                  g_rand_double(search->random) > RANDOM_SHARE;
    return (breeds && breed(search, pick)) || walk_on(search, deadline_us, pick);
}

void search_report(struct search *search, struct pick pick, double time_us)
{
    guint place = 0;
    while (place < search->elite->len &&
           g_array_index(search->elite, struct result, place).time_us <= time_us)
        place++;
    struct result result = {pick, time_us};
    g_array_insert_val(search->elite, place, result);
    g_array_set_size(search->elite, MIN(search->elite->len, ELITE));
    search->reported++;
}
