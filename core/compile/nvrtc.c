#include "compile/nvrtc.h"
#include "base/paths.h"
#include "compile/headers.h"
#include "compile/source.h"
#include <dlfcn.h>
#include <glib/gstdio.h>
#include <glob.h>
#include <link.h>
#include <nvrtc.h>

#define NVRTC_FUNCTIONS(X)                                                                         \
    X(Version)                                                                                     \
    X(GetErrorString)                                                                              \
    X(GetNumSupportedArchs)                                                                        \
    X(GetSupportedArchs)                                                                           \
    X(CreateProgram)                                                                               \
    X(DestroyProgram)                                                                              \
    X(AddNameExpression)                                                                           \
    X(CompileProgram)                                                                              \
    X(GetProgramLogSize)                                                                           \
    X(GetProgramLog)                                                                               \
    X(GetLoweredName)                                                                              \
    X(GetPTXSize)                                                                                  \
    X(GetPTX)                                                                                      \
    X(GetCUBINSize)                                                                                \
    X(GetCUBIN)

static struct {
#define DECLARE(name) __typeof__(nvrtc##name) *name; /* NOLINT(bugprone-macro-parentheses) */
    NVRTC_FUNCTIONS(DECLARE)
} nvrtc;

static struct toolkit toolkit;
static ako_error load_error;

/* The first path that matches `pattern` within `folder`, or NULL. */
static char *find_in(const char *folder, const char *pattern)
{
    g_autoptr(GString) full = g_string_new(NULL);
    for (const char *c = folder; *c; c++)
        g_string_append_printf(full, "%s%c", strchr("\\*?[{", *c) ? "\\" : "", *c);
    g_string_append_printf(full, "/%s", pattern);
    glob_t found = {0};
    char *path =
        glob(full->str, GLOB_BRACE, NULL, &found) == 0 ? realpath(found.gl_pathv[0], NULL) : NULL;
    globfree(&found);
    return path;
}

#define LIBRARY "libnvrtc.so.{13,12}"
#define IN_TOOLKIT "{lib64,lib,lib/*-linux-gnu}/" LIBRARY
#define IN_PACKAGES "nvidia/{cu13,cuda_nvrtc}/lib/" LIBRARY
#define IN_PYTHON_PREFIX "lib/python3*/{site,dist}-packages/" IN_PACKAGES

static char *find_library(void)
{
    g_autofree char *shipped = paths_shipped(".");
    const char *places[][2] = {
        {g_getenv("CUDA_HOME"), IN_TOOLKIT},
        {shipped, ".toolchain/cuda/" IN_TOOLKIT},
        {"/usr/local/cuda", IN_TOOLKIT},
        {shipped, "../../../../" IN_PACKAGES}, /* from site-packages/ako/_dist/share/ako */
        {g_getenv("VIRTUAL_ENV"), IN_PYTHON_PREFIX},
        {g_getenv("CONDA_PREFIX"), "{" IN_TOOLKIT "," IN_PYTHON_PREFIX "}"},
        {g_get_home_dir(), ".local/" IN_PYTHON_PREFIX},
        {"/usr/local", IN_PYTHON_PREFIX},
    };
    char *path = NULL;
    for (size_t i = 0; !path && i < G_N_ELEMENTS(places); i++)
        if (places[i][0] && *places[i][0])
            path = find_in(places[i][0], places[i][1]);
    return path;
}

static void *open_library(void)
{
    g_autofree char *path = find_library();
    void *library = dlopen(path ? path : "libnvrtc.so.13", RTLD_LAZY);
    if (!library && !path)
        library = dlopen("libnvrtc.so.12", RTLD_LAZY);
    if (!library)
        error_set(&load_error, AKO_UNAVAILABLE,
                  "cannot load NVRTC, CUDA's run-time compiler (%s); set CUDA_HOME to a CUDA 12 or "
                  "13 toolkit, or run 'pip install nvidia-cuda-nvrtc nvidia-cuda-runtime "
                  "nvidia-cuda-crt nvidia-cuda-cccl'",
                  dlerror());
    return library;
}

static bool resolve_functions(void *library)
{
    bool is_complete = true;
#define RESOLVE(name) is_complete &= (nvrtc.name = dlsym(library, "nvrtc" #name)) != NULL;
    NVRTC_FUNCTIONS(RESOLVE)
    return is_complete ||
           fail(&load_error, AKO_UNAVAILABLE,
                "%s is too old; set CUDA_HOME to a CUDA 12 or 13 toolkit", toolkit.library);
}

static bool find_headers(const char *library_folder)
{
    g_autofree char *header =
        find_in(library_folder, "{..,../..,../../cuda_runtime,../targets/*}/include/cuda_fp16.h");
    if (!header)
        return fail(&load_error, AKO_UNAVAILABLE,
                    "%s has no CUDA headers beside it; set CUDA_HOME to a whole toolkit, or run "
                    "'pip install nvidia-cuda-runtime nvidia-cuda-crt nvidia-cuda-cccl'",
                    toolkit.library);
    toolkit.include_folder = g_path_get_dirname(header);
    return true;
}

static void *load(G_GNUC_UNUSED void *nothing)
{
    void *library = open_library();
    struct link_map *map = NULL;
    if (!library || dlinfo(library, RTLD_DI_LINKMAP, &map) != 0)
        return NULL;
    toolkit.library = realpath(map->l_name, NULL);
    g_autofree char *folder = g_path_get_dirname(toolkit.library);
    if (!resolve_functions(library) || !find_headers(folder))
        return NULL;
    nvrtc.Version(&toolkit.major, &toolkit.minor);
    /* NVRTC asks the loader for this by name, which finds it only if it is already loaded. */
    g_autofree char *builtins =
        g_strdup_printf("%s/libnvrtc-builtins.so.%d.%d", folder, toolkit.major, toolkit.minor);
    dlopen(builtins, RTLD_LAZY);
    GStatBuf status = {0};
    g_stat(toolkit.library, &status);
    toolkit.library_bytes = status.st_size;
    return &toolkit;
}

const struct toolkit *nvrtc_load(ako_error *err)
{
    static GOnce once = G_ONCE_INIT;
    const struct toolkit *loaded = g_once(&once, load, NULL);
    if (!loaded)
        error_set(err, load_error.status, "%s", load_error.message);
    return loaded;
}

static bool knows_architecture(int sm)
{
    int count = 0;
    nvrtc.GetNumSupportedArchs(&count);
    g_autofree int *known = g_new(int, count);
    nvrtc.GetSupportedArchs(known);
    for (int i = 0; i < count; i++)
        if (known[i] == sm)
            return true;
    return false;
}

bool nvrtc_check_target(int sm, const char *driver, ako_error *err)
{
    long driver_major = strtol(driver, NULL, 10);
    if (driver_major && driver_major < toolkit.major)
        return fail(err, AKO_UNAVAILABLE,
                    "NVRTC %d.%d (%s) is newer than the driver, which runs code from CUDA %s and "
                    "before; update the driver, or set CUDA_HOME to a CUDA %ld toolkit",
                    toolkit.major, toolkit.minor, toolkit.library, driver, driver_major);
    return knows_architecture(sm) ||
           fail(err, AKO_UNAVAILABLE,
                "NVRTC %d.%d (%s) cannot compile for sm_%d; set CUDA_HOME to a toolkit that can",
                toolkit.major, toolkit.minor, toolkit.library, sm);
}

static bool names_standard(const char *const *flags)
{
    for (; *flags; flags++)
        if (g_str_has_prefix(*flags, "-std") || g_str_has_prefix(*flags, "--std"))
            return true;
    return false;
}

/* From the toolkit's include folder. pip keeps CUDA 12's headers in several packages. */
static const char *const HEADER_FOLDERS[] = {"", "/cccl", "/../../cuda_cccl/include",
                                             "/../../cuda_nvcc/include"};

/* The ways to try a unit. All give the same code for what they accept. */
enum attempt {
    ATTEMPT_PLAIN,
    ATTEMPT_LEAN,        /* without textures, the device runtime or other types' headers */
    ATTEMPT_PRECOMPILED, /* with the leading headers kept from the process's earlier units */
};

static void add_option_since(GPtrArray *options, int major, int minor, const char *option)
{
    if (toolkit.major * 100 + toolkit.minor >= major * 100 + minor)
        g_ptr_array_add(options, g_strdup(option));
}

static void add_speed_options(GPtrArray *options, const struct unit *unit, enum attempt attempt)
{
    /* NVRTC's own cache would initialise the driver in every process of the pool. */
    add_option_since(options, 12, 9, "--no-cache");
    if (unit->check_only)
        add_option_since(options, 12, 9, "--fdevice-syntax-only");
    if (attempt == ATTEMPT_LEAN) {
        add_option_since(options, 12, 4, "--minimal");
        g_ptr_array_add(options, g_strdup("-D" SOURCE_LEAN));
    } else if (attempt == ATTEMPT_PRECOMPILED) {
        g_autofree char *folder = g_strconcat("--pch-dir=", g_get_tmp_dir(), NULL);
        add_option_since(options, 12, 8, "--pch");
        add_option_since(options, 12, 8, folder);
    }
}

static GPtrArray *make_options(const struct unit *unit, enum attempt attempt)
{
    GPtrArray *options = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(options, g_strdup_printf("-arch=sm_%d%s", unit->sm, unit->sm == 90 ? "a" : ""));
    g_ptr_array_add(options, g_strdup("--disable-warnings"));
    g_ptr_array_add(options, g_strdup("--device-as-default-execution-space"));
    if (!names_standard(unit->flags))
        g_ptr_array_add(options, g_strdup("--std=c++17"));
    /* Or internal symbols would differ from process to process. */
    add_option_since(options, 12, 9, "--frandom-seed=0");
    add_speed_options(options, unit, attempt);
    for (const char *const *folder = unit->include_folders; *folder; folder++)
        g_ptr_array_add(options, g_strconcat("-I", *folder, NULL));
    for (size_t i = 0; i < G_N_ELEMENTS(HEADER_FOLDERS); i++)
        g_ptr_array_add(options,
                        g_strconcat("-I", toolkit.include_folder, HEADER_FOLDERS[i], NULL));
    for (const char *const *flag = unit->flags; *flag; flag++)
        g_ptr_array_add(options, g_strdup(*flag));
    return options;
}

/* Two for each kernel: its own name, and the one that spells its kinds. */
static GPtrArray *make_names(const char *const *kernels)
{
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    for (unsigned i = 0; kernels[i]; i++) {
        g_ptr_array_add(names, g_strdup(kernels[i]));
        g_ptr_array_add(names, g_strdup_printf(SOURCE_KINDS_FORMAT, i));
    }
    return names;
}

/* A char among template arguments is mangled as in Lc112E. */
static json_t *decode_kinds(const char *mangled)
{
    g_autoptr(GString) kinds = g_string_new(NULL);
    for (const char *at = strstr(mangled, "Lc"); at; at = strstr(at + 2, "Lc"))
        g_string_append_c(kinds, (char)strtol(at + 2, NULL, 10));
    return json_string(kinds->str);
}

static struct unit_result take_binary(nvrtcProgram program, const GPtrArray *names)
{
    size_t size = 0;
    nvrtc.GetCUBINSize(program, &size);
    char *cubin = g_malloc0(size + 1);
    nvrtc.GetCUBIN(program, cubin);
    json_t *kernels = json_array();
    for (unsigned i = 0; i < names->len; i += 2) {
        const char *symbol = "", *kinds = "";
        nvrtc.GetLoweredName(program, names->pdata[i], &symbol);
        nvrtc.GetLoweredName(program, names->pdata[i + 1], &kinds);
        json_array_append_new(kernels,
                              json_pack("{ss so}", "symbol", symbol, "kinds", decode_kinds(kinds)));
    }
    return (struct unit_result){.binary = g_bytes_new_take(cubin, size), .kernels = kernels};
}

static char *take_log(nvrtcProgram program, nvrtcResult status)
{
    size_t size = 0;
    nvrtc.GetProgramLogSize(program, &size);
    g_autofree char *log = g_malloc0(size + 1);
    nvrtc.GetProgramLog(program, log);
    return g_strdup(*log ? log : nvrtc.GetErrorString(status));
}

static char *take_ptx(nvrtcProgram program)
{
    size_t size = 0;
    nvrtc.GetPTXSize(program, &size);
    char *ptx = g_malloc0(size + 1);
    nvrtc.GetPTX(program, ptx);
    return ptx;
}

static struct unit_result try_unit(const struct unit *unit, enum attempt attempt)
{
    const struct headers *headers = headers_get();
    g_autoptr(GPtrArray) options = make_options(unit, attempt);
    g_autoptr(GPtrArray) names = make_names(unit->kernels);
    nvrtcProgram program = NULL;
    /* The name is fixed because it goes into the symbols of anonymous namespaces. */
    nvrtcResult status = nvrtc.CreateProgram(
        &program, unit->source, "/ako/unit.cu", (int)headers->names->len,
        (const char *const *)headers->texts->pdata, (const char *const *)headers->names->pdata);
    for (unsigned i = 0; status == NVRTC_SUCCESS && i < names->len; i++)
        status = nvrtc.AddNameExpression(program, names->pdata[i]);
    if (status == NVRTC_SUCCESS)
        status =
            nvrtc.CompileProgram(program, (int)options->len, (const char *const *)options->pdata);
    struct unit_result result =
        status == NVRTC_SUCCESS ? take_binary(program, names) : (struct unit_result){0};
    if (!result.binary || unit->keeps_ptx)
        result.log = take_log(program, status);
    if (result.binary && unit->keeps_ptx)
        result.ptx = take_ptx(program);
    nvrtc.DestroyProgram(&program);
    return result;
}

struct unit_result nvrtc_compile(const struct unit *unit)
{
    bool is_large = g_str_has_prefix(unit->source, SOURCE_LARGE_MARK);
    struct unit_result result = try_unit(unit, is_large ? ATTEMPT_PRECOMPILED : ATTEMPT_LEAN);
    if (result.binary)
        return result;
    unit_result_clear(&result);
    return try_unit(unit, ATTEMPT_PLAIN);
}

void unit_result_clear(struct unit_result *result)
{
    g_clear_pointer(&result->binary, g_bytes_unref);
    g_clear_pointer(&result->log, g_free);
    g_clear_pointer(&result->ptx, g_free);
    g_clear_pointer(&result->kernels, json_decref);
}
