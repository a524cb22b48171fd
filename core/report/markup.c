#include "report/markup.h"
#include "base/embed.h"
#include "report/table.h"

EMBED(report_page, "core/report/page.html");

static char *escaped(const char *text)
{
    g_autoptr(GString) plain = g_string_new(NULL);
    text_append_plain(plain, text);
    return g_markup_escape_text(plain->str, -1);
}

void markup_add(GString *out, const char *name, const char *kinds, ...)
{
    g_auto(GStrv) values = g_new0(char *, 11);
    va_list args;
    va_start(args, kinds);
    for (int i = 0; kinds[i]; i++) {
        if (kinds[i] == 's')
            values[i] = escaped(va_arg(args, const char *));
        else if (kinds[i] == 'i')
            values[i] = g_strdup_printf("%d", va_arg(args, int));
        else
            values[i] = g_strdup_printf("%.1f", va_arg(args, double));
    }
    va_end(args);
    g_autofree char *mark = g_strdup_printf("<!-- %s -->\n", name);
    const char *at = strstr(report_page, mark) + strlen(mark), *end = strstr(at, "<!-- ");
    for (; *at && at != end; at++) {
        if (*at == '$')
            g_string_append(out, values[*++at - '0']);
        else
            g_string_append_c(out, *at);
    }
}
