#include "cli/progress.h"
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum { REDRAW_US = 50 * 1000, LOG_LINE_US = 30 * 1000 * 1000 };

static bool is_live(void)
{
    return isatty(STDERR_FILENO) && g_strcmp0(g_getenv("TERM"), "dumb") != 0;
}

static void draw(struct progress *progress, const char *detail)
{
    g_autofree char *line = g_strdup_printf("[%d/%d] %s: %s", progress->done + 1, progress->total,
                                            progress->label, detail);
    struct winsize size = {0};
    ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
    /* A line that wraps cannot be redrawn, so the label gives way to the figures. */
    int excess = size.ws_col ? (int)strlen(line) - (size.ws_col - 1) : 0;
    if (is_live())
        fprintf(stderr, "\r\033[K%s", line + MAX(excess, 0));
    else
        fprintf(stderr, "%s\n", line);
    progress->drawn_us = g_get_monotonic_time();
}

void progress_start(struct progress *progress, int total)
{
    *progress = (struct progress){.total = total, .start_us = g_get_monotonic_time()};
}

void progress_begin_case(struct progress *progress, const char *label)
{
    g_strlcpy(progress->label, label, sizeof progress->label);
    progress->case_start_us = progress->drawn_us = g_get_monotonic_time();
    if (is_live())
        draw(progress, "compiling");
}

void progress_update(void *listener, int candidates, double share)
{
    struct progress *progress = listener;
    int64_t now_us = g_get_monotonic_time();
    if (now_us - progress->drawn_us < (is_live() ? REDRAW_US : LOG_LINE_US))
        return;
    double done = progress->done + CLAMP(share, 0.01, 1);
    double left_s = (double)(now_us - progress->start_us) / 1e6 * (progress->total - done) / done;
    g_autofree char *detail =
        g_strdup_printf("%d candidates, about %.0f s left", candidates, left_s + 0.5);
    draw(progress, detail);
}

void progress_end_case(struct progress *progress, char *outcome)
{
    fprintf(stderr, "%s[%d/%d] %s: %s (%.1f s)\n", is_live() ? "\r\033[K" : "", ++progress->done,
            progress->total, progress->label, outcome,
            (double)(g_get_monotonic_time() - progress->case_start_us) / 1e6);
    g_free(outcome);
}
