#include "base/paths.h"
#include <glib.h>

char *paths_home(const char *name)
{
    const char *home = g_getenv("AKO_HOME");
    g_autofree char *path = home && *home ? g_build_filename(home, name, NULL)
                                          : g_build_filename(g_get_home_dir(), ".ako", name, NULL);
    return g_canonicalize_filename(path, NULL);
}

static char *in_prefix(const char *folder, const char *name)
{
    g_autofree char *self = g_file_read_link("/proc/self/exe", NULL);
    g_autofree char *path = g_build_filename(self, "..", "..", folder, name, NULL);
    return g_canonicalize_filename(path, NULL);
}

char *paths_shipped(const char *name)
{
    return in_prefix("share/ako", name);
}

char *paths_program(void)
{
    return in_prefix("bin", "ako");
}
