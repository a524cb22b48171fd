/* The processes that `ako tune` starts for several devices or a launcher. */
#include "cli/cli.h"
#include "tune/remote.h"

int command_internal_tuner(int argc, G_GNUC_UNUSED char **argv)
{
    return argc == 1 ? remote_serve() : AKO_BAD_INPUT;
}

int command_internal_launch(int argc, char **argv)
{
    ako_error err = {AKO_BAD_INPUT, "internal-launch takes a command"};
    int status = argc > 1 ? remote_launch(argv + 1, &err) : -1;
    return status < 0 ? cli_fail(&err) : status;
}
