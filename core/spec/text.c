#include "spec/text.h"
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <sys/stat.h>

enum { LISTED_NAMES = 20 };

static void unify_line_ends(GString *text)
{
    size_t length = 0;
    for (size_t i = g_str_has_prefix(text->str, "\xEF\xBB\xBF") ? 3 : 0; i < text->len; i++) {
        if (text->str[i] != '\r')
            text->str[length++] = text->str[i];
        else if (text->str[i + 1] != '\n')
            text->str[length++] = '\n';
    }
    g_string_truncate(text, length);
}

static bool check_file(const char *path, int limit_mib, ako_error *err)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return fail(err, AKO_BAD_INPUT, "%s: %s", path, g_strerror(errno));
    if (!S_ISREG(status.st_mode))
        return fail(err, AKO_BAD_INPUT, "%s: not a regular file", path);
    if (status.st_size > (off_t)limit_mib << 20)
        return fail(err, AKO_BAD_INPUT, "%s: larger than the limit of %d MiB", path, limit_mib);
    return true;
}

GString *text_read_bytes(const char *path, int limit_mib, ako_error *err)
{
    g_autofree char *bytes = NULL;
    g_autoptr(GError) error = NULL;
    gsize length;
    if (!check_file(path, limit_mib, err))
        return NULL;
    if (!g_file_get_contents(path, &bytes, &length, &error)) {
        error_set(err, AKO_BAD_INPUT, "%s", error->message);
        return NULL;
    }
    GString *text = g_string_new_len(bytes, (gssize)length);
    unify_line_ends(text);
    return text;
}

char *text_read(const char *path, int limit_mib, ako_error *err)
{
    g_autoptr(GString) text = text_read_bytes(path, limit_mib, err);
    const char *end;
    if (!text)
        return NULL;
    if (g_utf8_validate_len(text->str, text->len, &end))
        return g_string_free(g_steal_pointer(&text), false);
    error_set(err, AKO_BAD_INPUT, "%s:%d: this is not UTF-8 text; save the file as UTF-8", path,
              text_line(text->str, end));
    return NULL;
}

char *text_absolute_path(const char *path)
{
    /* Dropping "link/.." from the text alone would lead to another folder than the system's. */
    g_autofree char *folder = g_path_get_dirname(path);
    g_autofree char *name = g_path_get_basename(path);
    g_autofree char *real = realpath(folder, NULL);
    return real && !g_str_has_suffix(path, "/") ? g_canonicalize_filename(name, real)
           : real                               ? g_steal_pointer(&real)
                                                : g_canonicalize_filename(path, NULL);
}

int text_line(const char *text, const char *place)
{
    int line = 1;
    for (; text < place; text++)
        line += *text == '\n';
    return line;
}

static GString *without_separators(const char *text)
{
    GString *digits = g_string_new(NULL);
    for (const char *c = text; *c; c++)
        if (*c != '_' || c == text || !g_ascii_isdigit(c[-1]) || !g_ascii_isdigit(c[1]))
            g_string_append_c(digits, *c);
    return digits;
}

bool text_real(const char *text, double *value, ako_error *err)
{
    g_autoptr(GString) digits = without_separators(text);
    char *end;
    *value = g_ascii_strtod(digits->str, &end) + 0.0; /* the sum turns -0 into 0 */
    if (end == digits->str || *end || errno == ERANGE || !isfinite(*value))
        return fail(err, AKO_BAD_INPUT, "'%.64s' is not a finite number, such as 0.5 or 1e-6",
                    text);
    return true;
}

bool text_integer(const char *text, int64_t *value, ako_error *err)
{
    g_autoptr(GString) digits = without_separators(text);
    const char *first = digits->str + (*text == '-' || *text == '+');
    if (first[0] == '0' && g_ascii_isdigit(first[1]))
        return fail(err, AKO_BAD_INPUT,
                    "'%.64s' starts with 0; write numbers without leading zeros or commas", text);
    char *end;
    errno = 0;
    *value = g_ascii_strtoll(digits->str, &end, 0);
    if (end != digits->str && !*end && !errno)
        return true;
    double real;
    if (!text_real(text, &real, NULL) || real != trunc(real) || fabs(real) >= 0x1p53)
        return fail(err, AKO_BAD_INPUT, "'%.64s' is not a 64-bit integer", text);
    *value = (int64_t)real;
    return true;
}

int text_truth(const char *text)
{
    if (g_ascii_strcasecmp(text, "true") == 0)
        return 1;
    return g_ascii_strcasecmp(text, "false") == 0 ? 0 : -1;
}

bool text_is_identifier(const char *text)
{
    return *text && !g_ascii_isdigit(*text) &&
           !text[strspn(text, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_")];
}

struct nearest text_nearest(const char *name, const char *const *names)
{
    struct nearest nearest = {.wanted = name};
    for (; *names; names++)
        nearest_consider(&nearest, *names);
    return nearest;
}

bool fail_unknown(ako_error *err, const char *what, const char *name, const char *const *names)
{
    g_autoptr(GString) cure = g_string_new(text_nearest(name, names).hint);
    if (cure->len == 0)
        for (int i = 0; names[i] && i <= LISTED_NAMES; i++)
            g_string_append_printf(
                cure, "%s%s", i ? ", " : "; use one of: ", i < LISTED_NAMES ? names[i] : "...");
    return fail(err, AKO_BAD_INPUT, "unknown %s '%.64s'%s", what, name,
                cure->len ? cure->str : "; none is declared");
}

static size_t token_length(const char *code)
{
    size_t length = 1;
    if (g_ascii_isdigit(code[0]) || (code[0] == '.' && g_ascii_isdigit(code[1]))) {
        while (g_ascii_isalnum(code[length]) || code[length] == '.' ||
               ((code[length] == '-' || code[length] == '+') && strchr("eEpP", code[length - 1])))
            length++;
    } else if (g_ascii_isalpha(code[0]) || code[0] == '_') {
        while (g_ascii_isalnum(code[length]) || code[length] == '_')
            length++;
    } else if ((code[1] == code[0] && strchr("+-<>&|:", code[0])) ||
               (code[1] == '=' && strchr("+-*/%^<>&|=!", code[0]))) {
        length++;
    }
    return length;
}

char **text_tokens(const char *code)
{
    GPtrArray *tokens = g_ptr_array_new();
    while (*(code += strspn(code, " \t\f\v\r"))) {
        size_t length = token_length(code);
        g_ptr_array_add(tokens, g_strndup(code, length));
        code += length;
    }
    g_ptr_array_add(tokens, NULL);
    return (char **)g_ptr_array_free(tokens, false);
}

char *text_canonical(const char *code)
{
    g_auto(GStrv) tokens = text_tokens(code);
    GString *canonical = g_string_new(NULL);
    for (char **token = tokens; *token; token++) {
        char number[G_ASCII_DTOSTR_BUF_SIZE], *suffix;
        double value = g_ascii_strtod(*token, &suffix);
        bool is_real = suffix != *token && strpbrk(*token, ".eE") && !strpbrk(*token, "xXnN");
        if (is_real)
            g_string_append_printf(canonical, "real:%s%s ",
                                   g_ascii_dtostr(number, sizeof number, value), suffix);
        else if (**token != '\n')
            g_string_append_printf(canonical, "%s ", *token);
    }
    return g_string_free(canonical, false);
}
