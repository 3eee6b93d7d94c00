#include "monitor/capture/gen/build.h"

#include "monitor/parts.h"
#include "monitor/text/lines.h"
#include "proto/base/strings.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define TEXT(build, ...) HL_KEPT_TEXT(&(build)->cache, __VA_ARGS__)
#define IMPORTS "imports"

static void add_all(hl_words *words, const hl_words *more) {
    for (size_t i = 0; i < more->count; i++)
        HL_PUSH(*words, more->items[i]);
}

static void add_variable(hl_build *build, hl_words *words, const char *name) {
    const char *value = getenv(name);
    char *rest = hl_strdup(value ? value : "");
    hl_build_cache_keep(&build->cache, rest);
    for (const char *word; (word = strsep(&rest, " \t"));)
        if (*word)
            HL_PUSH(*words, word);
}

static hl_words compiler(const hl_build *build) {
    hl_words command = {0};
    add_all(&command, &build->compiler);
    return command;
}

static bool read_compiler(hl_build *build, const char *command, hl_error *error) {
    add_variable(build, &build->compiler, "CXX");
    if (!build->compiler.count)
        hl_words_add(&build->compiler, "c++", NULL);
    hl_words version = compiler(build);
    hl_words_add(&version, "--version", NULL);
    const char *answer = hl_build_cache_ask(&build->cache, &version, false, error);
    if (!answer)
        return hl_fail_within(error, "%s needs a C++ compiler (on Debian: apt install g++), or one named by CXX",
                              command);
    struct stat library = {0};
    stat(build->halide.library, &library);
    build->stamp = TEXT(build, "%s %jd %jd", answer, (intmax_t)library.st_size, (intmax_t)library.st_mtime);
    hl_words_add(&build->compiler, "-std=c++17", "-isystem", build->halide.include, "-isystem", build->halide.tools,
                 NULL);
    add_variable(build, &build->compiler, "CXXFLAGS");
    return true;
}

/* The preprocessed source stands for all the headers that it includes. */
static const char *compile(hl_build *build, const char *source, const hl_words *flags, const char *doing,
                           hl_error *error) {
    hl_words expand = compiler(build);
    add_all(&expand, flags);
    hl_words_add(&expand, "-E", "-x", "c++", source, NULL);
    const char *text = hl_build_cache_ask(&build->cache, &expand, false, error);
    if (!text)
        return NULL;
    if (!build->generator.count && !build->preprocessed)
        build->preprocessed = text;
    hl_words command = compiler(build);
    add_all(&command, flags);
    hl_words_add(&command, "-c", "-x", "c++", source, "-o", hl_build_cache_scratch(&build->cache, "source.o"), NULL);
    hl_step_plan plan = {.doing = doing, .product = "source.o", .inputs = TEXT(build, "%s%s", build->stamp, text)};
    return hl_build_cache_make(&build->cache, &command, plan, error);
}

static const char *compile_part(hl_build *build, const char *name, const hl_words *flags, const char *doing,
                                hl_error *error) {
    char *source = hl_find_part(name, error);
    return source ? compile(build, hl_build_cache_keep(&build->cache, source), flags, doing, error) : NULL;
}

static const char *link_program(hl_build *build, const hl_words *inputs, const char *name, hl_error *error) {
    hl_words command = compiler(build);
    add_all(&command, inputs);
    add_variable(build, &command, "LDFLAGS");
    hl_words_add(&command, "-pthread", "-ldl", "-o", hl_build_cache_scratch(&build->cache, name), NULL);
    return hl_build_cache_make(&build->cache, &command, (hl_step_plan){.product = name}, error);
}

static bool compile_generator(hl_build *build, const char *source, hl_error *error) {
    /* The compiler would take these for an option, or for a file of options. */
    const char *path = strchr("-@", *source) ? TEXT(build, "./%s", source) : source;
    const hl_words no_flags = {0};
    const char *object = compile(build, path, &no_flags, TEXT(build, "compiling %s", source), error);
    if (!object)
        return false;
    hl_words flags = {0};
    hl_words_add(&flags, "-fno-access-control", NULL);
    const char *entry = compile_part(build, "hlive-generator-main.cpp", &flags, "compiling its main(), once", error);
    free(flags.items);
    if (!entry)
        return false;
    const char *library = build->halide.library;
    const char *folder = TEXT(build, "%.*s", (int)(strrchr(library, '/') - library), library);
    hl_words inputs = {0};
    hl_words_add(&inputs, object, entry, "-Wl,--no-as-needed", library, "-Xlinker", "-rpath", "-Xlinker", folder, NULL);
    const char *generator = link_program(build, &inputs, "generator", error);
    free(inputs.items);
    hl_words_add(&build->generator, generator, NULL);
    return generator;
}

/* -B, since a .pyc would litter the user's folder, and hide an edit that is made within the same second. */
static bool wrap_python_generator(hl_build *build, const char *source, hl_error *error) {
    char *path = realpath(source, NULL);
    if (!path)
        return hl_fail_errno(error, "cannot read %s", source);
    hl_build_cache_keep(&build->cache, path);
    char *wrapper = hl_find_part("hlive-generator.py", error);
    if (wrapper)
        hl_words_add(&build->generator, build->halide.python, "-B", hl_build_cache_keep(&build->cache, wrapper), path,
                     hl_build_cache_scratch(&build->cache, IMPORTS), NULL);
    return wrapper;
}

bool hl_build_init(hl_build *build, const char *source, const char *halide, hl_error *error) {
    *build = (hl_build){.target = "host"};
    if (access(source, R_OK) != 0)
        return hl_fail_errno(error, "cannot read %s", source);
    if (hl_ends_with(source, ".py"))
        return hl_halide_find_for_python(&build->halide, halide, error) && hl_build_cache_init(&build->cache, error) &&
               wrap_python_generator(build, source, error);
    return hl_halide_find(&build->halide, halide, error) && hl_build_cache_init(&build->cache, error) &&
           read_compiler(build, "gen", error) && compile_generator(build, source, error);
}

void hl_build_fini(hl_build *build) {
    free(build->generator.items);
    free(build->parameters.items);
    free(build->compiler.items);
    free(build->pictures.items);
    hl_halide_fini(&build->halide);
    hl_build_cache_fini(&build->cache);
}

static const char *ask_generator(hl_build *build, const char *option, const char *value, hl_error *error) {
    hl_words command = {0};
    add_all(&command, &build->generator);
    hl_words_add(&command, option, value, NULL);
    return hl_build_cache_ask(&build->cache, &command, false, error);
}

const char *hl_build_names(hl_build *build, hl_error *error) {
    return ask_generator(build, "--list", NULL, error);
}

const char *hl_build_parameters(hl_build *build, hl_error *error) {
    return ask_generator(build, "--parameters", build->name, error);
}

/* Halide 14 takes an autoscheduler by -s, and later ones by a parameter; this takes the parameter for both. */
static bool add_autoscheduler(hl_build *build, hl_words *command, const char *parameter, hl_error *error) {
    const char *name = strchr(parameter, '=') + 1;
    char *plugin = hl_format("%s%slibautoschedule_%s.so", build->halide.plugins ? build->halide.plugins : "",
                             build->halide.plugins ? "/" : "", name);
    for (char *at = plugin + strlen(plugin) - strlen(name) - strlen(".so"); *at; at++)
        *at = (char)tolower((unsigned char)*at);
    hl_words_add(command, "-p", hl_build_cache_keep(&build->cache, plugin), NULL);
    if (access(plugin, R_OK) != 0)
        return hl_fail(error,
                       "this Halide has no autoscheduler '%s': there is no %s. Halide's own are Adams2019, Li2018 and "
                       "Mullapudi2016",
                       name, plugin);
    hl_error ignored;
    size_t size;
    char *header = hl_read_whole(TEXT(build, "%s/Halide.h", build->halide.include), 64 << 20, &size, &ignored);
    if (build->halide.python || (header && memmem(header, size, "AutoschedulerParams", strlen("AutoschedulerParams"))))
        hl_words_add(command, parameter, NULL);
    else
        hl_words_add(command, "-s", name, "auto_schedule=true", NULL);
    free(header);
    return true;
}

bool hl_build_generator_command(hl_build *build, const char *emit, const char *features, hl_words *command,
                                hl_error *error) {
    add_all(command, &build->generator);
    hl_words_add(command, "-g", build->name, "-n", "pipeline", "-o", build->cache.scratch, "-e", emit,
                 TEXT(build, "target=%s%s", build->target, features), NULL);
    for (size_t i = 0; i < build->parameters.count; i++) {
        const char *parameter = build->parameters.items[i];
        if (strncmp(parameter, "autoscheduler=", strlen("autoscheduler=")) != 0)
            hl_words_add(command, parameter, NULL);
        else if (!add_autoscheduler(build, command, parameter, error))
            return false;
    }
    return true;
}

static const char *generate(hl_build *build, const char *emit, const char *features, hl_step_plan plan,
                            hl_error *error) {
    hl_words command = {0};
    if (!hl_build_generator_command(build, emit, features, &command, error)) {
        free(command.items);
        return NULL;
    }
    if (build->halide.python) {
        plan.inputs = getenv("PYTHONPATH");
        plan.dependencies = IMPORTS;
    }
    return hl_build_cache_make(&build->cache, &command, plan, error);
}

/* Samples need the listing, and a trace only the statement. With several targets, Halide writes those for each. */
static const char *generate_object(hl_build *build, const char *features, hl_step_plan *plan, hl_error *error) {
    bool has_stmt = !strchr(build->target, ',') && !strstr(features, "profile"), has_listing = has_stmt && !*features;
    *plan = (hl_step_plan){.doing = TEXT(build, "generating %s for %s%s", build->name, build->target, features),
                           .product = "pipeline.o",
                           .by_products = {has_stmt ? "pipeline.stmt" : NULL, has_listing ? "pipeline.s" : NULL}};
    const char *emit = has_listing ? "object,stmt,assembly" : has_stmt ? "object,stmt" : "object";
    return generate(build, emit, features, *plan, error);
}

const char *hl_build_stmt(hl_build *build, hl_error *error) {
    hl_step_plan plan;
    const char *pipeline = generate_object(build, "", &plan, error);
    return pipeline ? hl_build_cache_beside(&build->cache, pipeline, "pipeline.stmt") : NULL;
}

static void add_picture_library(hl_build *build, const char *header, const char *flag, const char *absent) {
    hl_words probe = compiler(build);
    hl_words_add(&probe, "-E", "-x", "c++", "-include", header, "/dev/null", NULL);
    hl_error ignored;
    hl_words_add(&build->pictures, hl_build_cache_ask(&build->cache, &probe, true, &ignored) ? flag : absent, NULL);
}

static bool compile_runner(hl_build *build, hl_error *error) {
    add_picture_library(build, "png.h", "-lpng", "-DHALIDE_NO_PNG");
    add_picture_library(build, "jpeglib.h", "-ljpeg", "-DHALIDE_NO_JPEG");
    hl_words flags = {0};
    hl_words_add(&flags, "-O1", NULL);
    for (size_t i = 0; i < build->pictures.count; i++)
        if (build->pictures.items[i][1] == 'D')
            HL_PUSH(flags, build->pictures.items[i]);
    build->runner_object = compile_part(build, "hlive-runner.cpp", &flags, "compiling the runner, once", error);
    free(flags.items);
    return build->runner_object;
}

/* -DNAME="PATH", as a string of C. */
static const char *path_macro(hl_build *build, const char *name, const char *path) {
    char *flag = hl_format("-D%s=\"", name);
    for (; *path; path++)
        hl_append(&flag, strchr("\"\\", *path) ? "\\%c" : "%c", *path);
    hl_append(&flag, "\"");
    return hl_build_cache_keep(&build->cache, flag);
}

/* The object that carries the texts which were generated with `pipeline`. */
static const char *compile_texts(hl_build *build, const char *pipeline, const hl_step_plan *plan, hl_error *error) {
    static const char *const macros[] = {"HLIVE_STMT", "HLIVE_LISTING"};
    hl_words flags = {0};
    hl_words_add(&flags, "-fno-lto", NULL);
    for (size_t i = 0; i < HL_COUNT(macros) && plan->by_products[i]; i++)
        HL_PUSH(flags,
                path_macro(build, macros[i], hl_build_cache_beside(&build->cache, pipeline, plan->by_products[i])));
    const char *object = compile_part(build, "hlive-code.cpp", &flags, NULL, error);
    free(flags.items);
    return object;
}

const char *hl_build_runner(hl_build *build, const char *features, hl_error *error) {
    if (!build->stamp && !read_compiler(build, "gen", error))
        return NULL;
    hl_step_plan plan;
    const char *pipeline = generate_object(build, features, &plan, error);
    if (!pipeline || (!build->runner_object && !compile_runner(build, error)))
        return NULL;
    const char *texts = plan.by_products[0] ? compile_texts(build, pipeline, &plan, error) : NULL;
    if (plan.by_products[0] && !texts)
        return NULL;
    hl_words inputs = {0};
    hl_words_add(&inputs, build->runner_object, pipeline,
                 TEXT(build, "-Wl,--defsym=hlive_pipeline_argv=%s_argv", build->name),
                 TEXT(build, "-Wl,--defsym=hlive_pipeline_metadata=%s_metadata", build->name), texts, NULL);
    add_all(&inputs, &build->pictures);
    const char *runner = link_program(build, &inputs, "runner", error);
    free(inputs.items);
    return runner;
}

static const char *build_trial_part(hl_build *build, bool has_old_strings, hl_error *error) {
    hl_words flags = {0}, inputs = {0};
    /* Halide's own classes may have been built with no RTTI, and then none can be derived from them with it. */
    hl_words_add(&flags, "-fPIC", "-fno-rtti", "-w", TEXT(build, "-D_GLIBCXX_USE_CXX11_ABI=%d", !has_old_strings),
                 NULL);
    const char *object = compile_part(build, "hlive-trial.cpp", &flags, "compiling the trials' C++ part, once", error);
    hl_words_add(&inputs, "-shared", "-Wl,--no-undefined", object, build->halide.library, NULL);
    const char *part = object ? link_program(build, &inputs, "hlive-trial.so", error) : NULL;
    free(flags.items);
    free(inputs.items);
    return part;
}

char *hl_build_trial_part(const hl_halide *halide, bool has_old_strings, hl_error *error) {
    hl_build build = {.halide = *halide};
    bool can_build = hl_build_cache_init(&build.cache, error) && read_compiler(&build, "tune", error);
    const char *part = can_build ? build_trial_part(&build, has_old_strings, error) : NULL;
    char *path = part ? hl_strdup(part) : NULL;
    build.halide = (hl_halide){0};
    hl_build_fini(&build);
    return path;
}
