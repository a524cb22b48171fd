#include "cli/cli.h"
#include "compile/compile.h"

int command_internal_compile(G_GNUC_UNUSED int argc, G_GNUC_UNUSED char **argv)
{
    return compiler_serve();
}
