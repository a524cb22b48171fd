#include "cli/cli.h"
#include "tune/worker.h"

int command_internal_device(int argc, char **argv)
{
    return argc == 2 ? worker_serve(argv[1]) : AKO_BAD_INPUT;
}
