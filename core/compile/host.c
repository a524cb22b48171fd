#include "compile/host.h"
#include "base/embed.h"
#include "base/paths.h"
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <glib/gstdio.h>
#include <sys/file.h>
#include <unistd.h>

EMBED(host_module_h, "core/device/cpu_module.h");
EMBED(host_runtime_h, "core/compile/host/runtime.h");
EMBED(host_runtime_cc, "core/compile/host/runtime.cc");
EMBED(host_stores_h, "core/compile/host/stores.h");
EMBED(host_prelude_h, "core/compile/host/prelude.h");
EMBED(host_maths_h, "core/compile/host/maths.h");
EMBED(host_narrow_h, "core/compile/host/narrow.h");
EMBED(host_threads_h, "core/compile/host/threads.h");

static const struct {
    const char *name, *text;
} SHIM[] = {
    {"cpu_module.h", host_module_h},
    {"runtime.h", host_runtime_h},
    {"runtime.cc", host_runtime_cc},
    {"stores.h", host_stores_h},
    {"prelude.h", host_prelude_h},
    {"maths.h", host_maths_h},
    {"narrow.h", host_narrow_h},
    {"threads.h", host_threads_h},
    /* The toolkit's headers that the prelude stands in for. */
    {"include/cooperative_groups.h", ""},
    {"include/cooperative_groups/reduce.h", ""},
    {"include/cuda/std/cmath", ""},
    {"include/cuda/std/cstddef", ""},
    {"include/cuda/std/cstdint", ""},
    {"include/cuda/std/limits", ""},
    {"include/cuda/std/type_traits", ""},
    {"include/cuda/std/utility", ""},
    {"include/cuda_bf16.h", ""},
    {"include/cuda_device_runtime_api.h", ""},
    {"include/cuda_fp16.h", ""},
    {"include/cuda_fp8.h", ""},
    {"include/cuda_pipeline.h", ""},
    {"include/cuda_pipeline_primitives.h", ""},
    {"include/cuda_runtime.h", ""},
    {"include/device_launch_parameters.h", ""},
    {"include/math_constants.h", ""},
    {"include/mma.h", "#error the CPU device has no tensor cores\n"},
    {"include/vector_functions.h", ""},
    {"include/vector_types.h", ""},
};

#define COMPILER "g++"
#define COMMON_FLAGS                                                                               \
    "-std=gnu++17 -w -pipe -fPIC -fvisibility=hidden -fno-exceptions -fno-rtti -fwrapv "           \
    "-fno-strict-aliasing -fno-threadsafe-statics -fno-extern-tls-init -fno-gnu-unique "           \
    "-fno-math-errno -fno-stack-protector -fcf-protection=none -U_FORTIFY_SOURCE "                 \
    "-fno-asynchronous-unwind-tables -mtls-dialect=gnu2 -fmax-errors=5 -fdiagnostics-color=never"
#define TRUSTED_FLAGS "-O2"
/* The sanitisers only instrument: runtime.cc takes the place of their libraries. */
#define CHECKED_FLAGS                                                                              \
    "-O1 -fexpensive-optimizations -fsanitize=thread,alignment "                                   \
    "--param=tsan-instrument-func-entry-exit=0 --param=tsan-distinguish-volatile=1"
#define LINK_FLAGS "-shared -nostdlib -s -Wl,-z,defs,-z,noseparate-code,--build-id=none,-Bsymbolic"

static const char *processor_flags(void)
{
#ifdef __x86_64__
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") ? "-mavx2 -mfma"
                                                                           : "-msse2";
#else
    return NULL;
#endif
}

const char *host_shim_hash(void)
{
    static char hash[17];
    static gsize once;
    if (g_once_init_enter(&once)) {
        g_autoptr(GString) all = g_string_new(COMMON_FLAGS TRUSTED_FLAGS CHECKED_FLAGS LINK_FLAGS);
        g_string_append(all, processor_flags() ?: "");
        for (size_t i = 0; i < G_N_ELEMENTS(SHIM); i++)
            g_string_append_printf(all, "%s%s", SHIM[i].name, SHIM[i].text);
        g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, all->str, -1);
        g_strlcpy(hash, digest, sizeof hash);
        g_once_init_leave(&once, 1);
    }
    return hash;
}

char *host_compiler_version(void)
{
    g_autofree char *number = NULL;
    if (!g_spawn_command_line_sync(COMPILER " -dumpfullversion", &number, NULL, NULL, NULL))
        return NULL;
    return g_strconcat(COMPILER " ", g_strstrip(number), NULL);
}

static void add_words(GStrvBuilder *command, const char *text)
{
    g_auto(GStrv) words = g_strsplit(text, " ", -1);
    g_strv_builder_addv(command, (const char **)words);
}

static GStrvBuilder *compile_command(bool trusted)
{
    GStrvBuilder *command = g_strv_builder_new();
    add_words(command, COMPILER " " COMMON_FLAGS);
    add_words(command, processor_flags());
    add_words(command, trusted ? TRUSTED_FLAGS : CHECKED_FLAGS);
    return command;
}

/* Returns whether the command succeeded, and appends what it said to `log`. */
static bool run(GStrvBuilder *command, const char *folder, GString *log)
{
    g_auto(GStrv) argv = g_strv_builder_end(command);
    g_auto(GStrv) environment = g_environ_setenv(g_get_environ(), "LC_ALL", "C", true);
    g_autofree char *words = NULL;
    g_autoptr(GError) error = NULL;
    int status = -1;
    g_spawn_sync(folder, argv, environment, G_SPAWN_SEARCH_PATH | G_SPAWN_STDOUT_TO_DEV_NULL, NULL,
                 NULL, NULL, &words, &status, &error);
    g_string_append(log, error ? error->message : words);
    return status == 0;
}

static bool write_file(const char *folder, const char *name, const char *text, ako_error *err)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    g_autofree char *parent = g_path_get_dirname(path);
    g_autoptr(GError) error = NULL;
    g_mkdir_with_parents(parent, 0777);
    return g_file_set_contents_full(path, text, -1, G_FILE_SET_CONTENTS_NONE, 0666, &error) ||
           fail(err, AKO_UNAVAILABLE, "%s", error->message);
}

static bool build_shim(const char *folder, bool trusted, ako_error *err)
{
    for (size_t i = 0; i < G_N_ELEMENTS(SHIM); i++)
        if (!write_file(folder, SHIM[i].name, SHIM[i].text, err))
            return false;
    g_autoptr(GString) log = g_string_new(NULL);
    g_autoptr(GStrvBuilder) header = compile_command(trusted);
    g_autoptr(GStrvBuilder) runtime = compile_command(true);
    add_words(header, "-x c++-header prelude.h -o prelude.h.gch");
    add_words(runtime, "-c runtime.cc -o runtime.o");
    if (!run(header, folder, log) || !run(runtime, folder, log))
        return fail(err, AKO_UNAVAILABLE, "the CPU device needs g++ 11 or later: %s", log->str);
    return write_file(folder, "ready", "", err);
}

/* The first process to come builds the folder, and the others wait for it. */
static bool ensure_shim(const char *folder, bool trusted, ako_error *err)
{
    g_mkdir_with_parents(folder, 0777);
    int lock = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (lock < 0)
        return fail(err, AKO_UNAVAILABLE, "cannot create %s: %s", folder, g_strerror(errno));
    flock(lock, LOCK_EX);
    bool ready = faccessat(lock, "ready", F_OK, 0) == 0 || build_shim(folder, trusted, err);
    close(lock);
    return ready;
}

/* The folder with the precompiled prelude and the runtime, or NULL. */
static char *shim_folder(bool trusted, ako_error *err)
{
    g_autofree char *version = processor_flags() ? host_compiler_version() : NULL;
    if (!version) {
        error_set(err, AKO_UNAVAILABLE, "the CPU device needs g++ on the PATH, on x86-64");
        return NULL;
    }
    const char *shared = g_getenv("AKO_SHIM_HOME");
    g_autofree char *root =
        shared && *shared ? g_canonicalize_filename(shared, NULL) : paths_home("shim");
    g_autofree char *folder = g_strdup_printf("%s/%s-%s-%s", root, g_strdelimit(version, " ", '-'),
                                              host_shim_hash(), trusted ? "trusted" : "checked");
    return ensure_shim(folder, trusted, err) ? g_steal_pointer(&folder) : NULL;
}

static void add_translated_flags(GStrvBuilder *command, const char *const *flags)
{
    static const char *const translations[][2] = {
        {"^(-D|--define-macro=)(?=.)", "-D"},    {"^(-U|--undefine-macro=)(?=.)", "-U"},
        {"^(-I|--include-path=)(?=.)", "-I"},    {"^--?std=c(?=\\+\\+2)", "-std=gnu"},
        {"^--?fmad=false", "-ffp-contract=off"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(translations); i++) {
        g_autoptr(GRegex) pattern = g_regex_new(translations[i][0], G_REGEX_RAW, 0, NULL);
        for (const char *const *flag = flags; *flag; flag++) {
            if (!g_regex_match(pattern, *flag, 0, NULL))
                continue;
            g_autofree char *translated =
                g_regex_replace_literal(pattern, *flag, -1, 0, translations[i][1], 0, NULL);
            g_strv_builder_add(command, translated);
        }
    }
}

/* Each `extern __shared__` array is an undefined thread-local symbol of the object. */
static void add_dynamic_shared_aliases(GStrvBuilder *command, const char *work)
{
    g_autofree char *path = g_build_filename(work, "kernel.o", NULL);
    g_autofree char *object = NULL;
    if (!g_file_get_contents(path, &object, NULL, NULL))
        return;
    const Elf64_Ehdr *header = (const void *)object;
    const Elf64_Shdr *sections = (const void *)(object + header->e_shoff);
    for (const Elf64_Shdr *table = sections; table < sections + header->e_shnum; table++) {
        if (table->sh_type != SHT_SYMTAB)
            continue;
        const Elf64_Sym *symbols = (const void *)(object + table->sh_offset);
        const char *names = object + sections[table->sh_link].sh_offset;
        for (size_t i = 0; i < table->sh_size / sizeof *symbols; i++) {
            const char *name = names + symbols[i].st_name;
            if (ELF64_ST_TYPE(symbols[i].st_info) != STT_TLS || symbols[i].st_shndx != SHN_UNDEF ||
                g_str_equal(name, "_TLS_MODULE_BASE_"))
                continue;
            g_autofree char *alias =
                g_strdup_printf("-Wl,--defsym=\"%s\"=ako_dynamic_shared", name);
            g_strv_builder_add(command, alias);
        }
    }
}

static GBytes *link_module(const char *work, const char *shim, GString *log)
{
    g_autofree char *runtime = g_build_filename(shim, "runtime.o", NULL);
    g_autofree char *path = g_build_filename(work, "kernel.so", NULL);
    g_autoptr(GStrvBuilder) command = g_strv_builder_new();
    add_words(command, COMPILER " " LINK_FLAGS " -o kernel.so kernel.o");
    g_strv_builder_add(command, runtime);
    add_dynamic_shared_aliases(command, work);
    add_words(command, "-lm -lc -lgcc");
    char *bytes = NULL;
    gsize size = 0;
    bool linked = run(command, work, log) && g_file_get_contents(path, &bytes, &size, NULL);
    return linked ? g_bytes_new_take(bytes, size) : NULL;
}

static bool compile_object(const char *work, const char *shim, bool trusted,
                           const char *const *include_folders, const char *const *flags,
                           GString *log)
{
    g_autofree char *prelude = g_build_filename(shim, "prelude.h", NULL);
    g_autofree char *stand_ins = g_build_filename(shim, "include", NULL);
    g_autoptr(GStrvBuilder) command = compile_command(trusted);
    g_strv_builder_add_many(command, "-include", prelude, "-I", stand_ins, NULL);
    for (const char *const *folder = include_folders; *folder; folder++)
        g_strv_builder_add_many(command, "-I", *folder, NULL);
    add_translated_flags(command, flags);
    add_words(command, "-c kernel.cc -o kernel.o");
    return run(command, work, log);
}

static bool write_source(const char *work, const char *source, const char *const *kernels,
                         ako_error *err)
{
    g_autoptr(GString) text = g_string_new(source);
    for (int i = 0; kernels[i]; i++)
        g_string_append_printf(text, "\n\nAKO_HOST_ENTRY(ako_entry_%d, %s)\n", i, kernels[i]);
    return write_file(work, "kernel.cc", text->str, err);
}

static void remove_work(const char *work)
{
    for (const char *const *name = (const char *[]){"kernel.cc", "kernel.o", "kernel.so", NULL};
         *name; name++) {
        g_autofree char *path = g_build_filename(work, *name, NULL);
        g_remove(path);
    }
    g_rmdir(work);
}

bool host_compile(const char *source, const char *const *kernels,
                  const char *const *include_folders, const char *const *flags, GBytes **binary,
                  char **log, ako_error *err)
{
    *binary = NULL;
    *log = NULL;
    bool trusted = g_strv_contains(flags, "-DAKO_TRUSTED");
    g_autofree char *shim = shim_folder(trusted, err);
    if (!shim)
        return false;
    g_autoptr(GError) error = NULL;
    g_autofree char *work = g_dir_make_tmp("ako-host-XXXXXX", &error);
    if (!work)
        return fail(err, AKO_UNAVAILABLE, "%s", error->message);
    g_autoptr(GString) words = g_string_new(NULL);
    bool written = write_source(work, source, kernels, err);
    if (written && compile_object(work, shim, trusted, include_folders, flags, words))
        *binary = link_module(work, shim, words);
    remove_work(work);
    if (written)
        *log = g_utf8_make_valid(words->str, -1);
    return written;
}
