/* Which names a spec or a variant may declare. They all end up in one C++ scope. */
#include "spec/reader.h"

static const char keywords[] =
    " alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t"
    " char32_t class compl concept const consteval constexpr constinit const_cast continue co_await"
    " co_return co_yield decltype default delete do double dynamic_cast else enum explicit export"
    " extern false float for friend goto if inline int long mutable namespace new noexcept not"
    " not_eq nullptr operator or or_eq private protected public register reinterpret_cast requires"
    " restrict return short signed sizeof static static_assert static_cast struct switch template"
    " this thread_local throw true try typedef typeid typename union unsigned using virtual void"
    " volatile wchar_t while xor xor_eq ";

static const char built_in[] =
    " T ako sm sm_count whole threadIdx blockIdx blockDim gridDim warpSize std size_t"
    " int8_t int32_t int64_t INFINITY NAN NULL fp32 fp16 bf16 fp8 int4 int8 int32 int64 ";

static const struct {
    const char *names;
    int least, most; /* arguments */
} functions[] = {
    {" sum clamp fma ", 3, 3},
    {" max min ", 2, 3},
    {" may_round may_round_scaled rounded ", 1, 2},
    {" pow fmax fmin copysign ceil_div ", 2, 2},
    {" abs fabs sqrt rsqrt exp exp2 expm1 log log2 log1p sin cos tan tanh fast_tanh sigmoid erf "
     "erfc"
     " floor ceil trunc round rint isnan isinf isfinite ",
     1, 1},
};

bool names_function_arity(const char *name, int *least, int *most)
{
    g_autofree char *word = g_strconcat(" ", name, " ", NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(functions); i++)
        if (strstr(functions[i].names, word)) {
            *least = functions[i].least;
            *most = functions[i].most;
            return true;
        }
    return false;
}

char **names_of_functions(void)
{
    g_autoptr(GString) all = g_string_new("");
    for (size_t i = 0; i < G_N_ELEMENTS(functions); i++)
        g_string_append(all, functions[i].names + 1);
    return g_strsplit(g_strchomp(all->str), " ", 0);
}

/* Why an identifier is not free, or NULL. */
static const char *reserved_as(const char *name)
{
    g_autofree char *word = g_strconcat(" ", name, " ", NULL);
    if (strstr(keywords, word))
        return "a C++ keyword";
    int least = 0, most = 0;
    if (names_function_arity(name, &least, &most))
        return "a function of the reference";
    if (strstr(built_in, word) || g_ascii_strncasecmp(name, "ako_", 4) == 0 ||
        g_str_has_prefix(name, "__"))
        return "kept for ako and the compiler";
    return NULL;
}

bool names_is_reserved(const char *name)
{
    return reserved_as(name) != NULL;
}

bool names_check(const json_t *names, const char *name, ako_error *err)
{
    if (!text_is_identifier(name) || strlen(name) > MAX_NAME_LENGTH)
        return fail(err, AKO_BAD_INPUT,
                    "'%.64s' cannot be a name; use up to %d ASCII letters, digits and '_', and no "
                    "digit first",
                    name, MAX_NAME_LENGTH);
    const char *reserved = reserved_as(name);
    const char *taken = json_string_value(json_object_get(names, name));
    if (reserved || taken)
        return fail(err, AKO_BAD_INPUT, "'%s' is %s%s; choose another name", name,
                    reserved ? "" : "already ", reserved ? reserved : taken);
    return true;
}

bool names_claim(json_t *names, const struct node *node, const char *what, ako_error *err)
{
    if (!names_check(names, node->text, err))
        return fail_in(err, node);
    json_object_set_new(names, node->text, json_string(what));
    return true;
}

const char **names_of(const json_t *object)
{
    const char **names = g_new0(const char *, json_object_size(object) + 1), **next = names;
    for (void *pair = json_object_iter((json_t *)object); pair;
         pair = json_object_iter_next((json_t *)object, pair))
        *next++ = json_object_iter_key(pair);
    return names;
}
