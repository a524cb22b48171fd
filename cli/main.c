/* The command table. */
#include "cli/cli.h"
#include <locale.h>
#include <stdio.h>

static const struct command {
    const char *name;
    int (*run)(int argc, char **argv);
    const char *summary; /* NULL for those that only ako itself starts */
} commands[] = {
    {"tune", command_tune, "Validate and time an op's kernels, and store the fastest"},
    {"check", command_check, "Validate every kernel of an op, and store nothing"},
    {"explain", command_explain, "Show why a winner won, and why others were rejected"},
    {"report", command_report, "Write the cache as Markdown, and as an HTML page with plots"},
    {"cache", command_cache, "List, verify, compare, merge and prune caches"},
    {"list", command_list, "Show the shipped ops, or one op in full"},
    {"new", command_new, "Write a spec and a variant to start from"},
    {"doctor", command_doctor, "Say what this machine lacks"},
    {"export", command_export, "Write decisions as plain C, or as a bundle for libako"},
    {"spawn", command_spawn, "Make a workspace in which to write a faster kernel"},
    {"bench", command_bench, "Validate, time and score a workspace's variant"},
    {"profile", command_profile, "Run one candidate under Nsight Compute or compute-sanitizer"},
    {"campaign", command_campaign, "Have a coding agent write kernels in rounds, and judge them"},
    {"import", command_import, "Turn a FlashInfer-Bench definition into a spec"},
    {"trace", command_trace, "Check and time an imported op, as FlashInfer-Bench records"},
    {"internal-catalog", command_internal_catalog, NULL},
    {"internal-tuner", command_internal_tuner, NULL},
    {"internal-launch", command_internal_launch, NULL},
    {"internal-compile", command_internal_compile, NULL},
    {"internal-device", command_internal_device, NULL},
    {NULL, NULL, NULL},
};

static void print_usage(FILE *stream)
{
    fputs("Usage: ako COMMAND [OPTION...]\n\n"
          "Validates CUDA kernels against a reference, times them and keeps the fastest.\n\n",
          stream);
    for (const struct command *command = commands; command->name; command++)
        if (command->summary)
            fprintf(stream, "  %-9s %s\n", command->name, command->summary);
    fputs("\n'ako COMMAND --help' lists a command's flags. Start with: ako tune rmsnorm\n", stream);
}

static int run(int argc, char **argv)
{
    if (argc < 2) {
        print_usage(stderr);
        return AKO_BAD_INPUT;
    }
    if (g_strv_contains((const char *[]){"--help", "-h", "help", NULL}, argv[1])) {
        print_usage(stdout);
        return 0;
    }
    if (g_str_equal(argv[1], "--version")) {
        puts("ako " AKO_VERSION);
        return 0;
    }
    for (const struct command *command = commands; command->name; command++)
        if (g_str_equal(argv[1], command->name)) {
            g_autofree char *name = g_strconcat("ako ", command->name, NULL);
            g_set_prgname(name);
            return command->run(argc - 1, argv + 1);
        }
    fprintf(stderr, "ako: unknown command '%s'; see 'ako --help'\n", argv[1]);
    return AKO_BAD_INPUT;
}

int main(int argc, char **argv)
{
    /* Arguments are UTF-8 whatever the locale, and numbers keep their point. */
    setlocale(LC_CTYPE, "C.UTF-8");
    int status = run(argc, argv);
    if (fflush(stdout) != 0 || ferror(stdout)) {
        perror("ako: cannot write the result");
        return AKO_UNAVAILABLE;
    }
    return status;
}
