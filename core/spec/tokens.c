#include "spec/tokens.h"
#include "spec/text.h"

bool token_is(const struct token *token, const char *marks)
{
    return token->text[0] && !token->text[1] && strchr(marks, token->text[0]);
}

const struct token *token_reduced_index(const struct token *name)
{
    if (!g_strv_contains(WORDS("sum", "max", "min"), name->text) || !token_is(name + 1, "(") ||
        name[1].count != 3)
        return NULL;
    /* The compiler sees it after `long long`. */
    const struct token *index = name + 2;
    while (g_strv_contains(WORDS("(", "int", "const", "signed", "unsigned"), index->text))
        index++;
    return text_is_identifier(index->text) && token_is(index + 1, ",)") ? index : NULL;
}

static void match_brackets(struct token *at, int count)
{
    g_autofree struct {
        int open, last;
    } *stack = g_malloc_n(count + 1, sizeof *stack);
    for (int i = 0, depth = 0; i < count; i++) {
        if (token_is(&at[i], "([{")) {
            depth++;
            stack[depth].open = stack[depth].last = i;
        } else if (depth && token_is(&at[i], ",)]}")) {
            struct token *open = &at[stack[depth].open];
            at[stack[depth].last].next = open->close = i;
            open->count += i > stack[depth].open + 1;
            stack[depth].last = i;
            depth -= !token_is(&at[i], ",");
        }
    }
}

/* An index is in scope up to the token `last`, and there hides `hidden`. */
struct binding {
    const char *name;
    int dimension, extent, last;
    struct binding *hidden, *outer;
};

static void resolve_indices(struct token *at, int count, const struct statement *statement)
{
    /* A reduction's binding is kept at the comma before its term. */
    g_autofree struct binding *bindings = g_new0(struct binding, count + MAX_RANK);
    g_autoptr(GHashTable) scope = g_hash_table_new(g_str_hash, g_str_equal);
    struct binding *inner = NULL;
    for (int i = 0; i < statement->rank; i++) {
        bindings[count + i].dimension = i;
        g_hash_table_insert(scope, statement->indices[i], &bindings[count + i]);
    }
    for (int i = 0; i < count; i++) {
        const struct token *index = token_reduced_index(&at[i]);
        const struct binding *bound = g_hash_table_lookup(scope, at[i].text);
        if (bound && !at[i].is_index) {
            at[i].is_index = true;
            at[i].dimension = bound->dimension;
            at[i].extent = bound->extent;
        }
        if (index) {
            int extent = at[i + 1].next;
            at[index - at].is_index = true;
            bindings[at[extent].next] =
                (struct binding){index->text, -1, extent, at[i + 1].close, NULL, NULL};
        }
        if (bindings[i].name) {
            bindings[i].hidden = g_hash_table_lookup(scope, bindings[i].name);
            bindings[i].outer = inner;
            inner = &bindings[i];
            g_hash_table_insert(scope, (char *)inner->name, inner);
        } else if (inner && inner->last == i) {
            g_hash_table_insert(scope, (char *)inner->name, inner->hidden);
            inner = inner->outer;
        }
    }
}

struct tokens tokens_read(const struct spec *spec, const struct statement *statement)
{
    struct tokens tokens = {.texts = text_tokens(statement->expression)};
    tokens.at = g_new0(struct token, g_strv_length(tokens.texts) + 2) + 1;
    int line = statement->line;
    for (char **text = tokens.texts; *text; text++)
        if (**text == '\n')
            line += spec->keeps_lines;
        else
            tokens.at[tokens.count++] = (struct token){.text = *text, .line = line};
    tokens.at[-1].text = tokens.at[tokens.count].text = "";
    match_brackets(tokens.at, tokens.count);
    resolve_indices(tokens.at, tokens.count, statement);
    return tokens;
}

void tokens_clear(struct tokens *tokens)
{
    g_free(tokens->at - 1);
    g_strfreev(tokens->texts);
}

char *tokens_between(const struct tokens *tokens, int before, int after)
{
    GString *text = g_string_new("");
    for (const struct token *token = &tokens->at[before + 1]; token < &tokens->at[after]; token++) {
        bool is_call = token_is(token, "(") && text_is_identifier(token[-1].text);
        if (text->len && !is_call && !token_is(token, ",)") && !token_is(token - 1, "(!"))
            g_string_append_c(text, ' ');
        g_string_append(text, token->text);
    }
    return g_string_free(text, false);
}
