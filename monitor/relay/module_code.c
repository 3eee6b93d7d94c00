#include "monitor/relay/module_code.h"

#include "monitor/relay/module_stripped.h"
#include "proto/base/strings.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#define HOW_TO_GIVE                                                                                                    \
    "have its generator emit 'stmt,assembly' too and give those files with --stmt and --listing, or build it with "    \
    "hlive_add_halide_library in CMake"

void hl_module_pipelines_init(hl_module_pipelines *all, hl_mapped_module *module, hl_texts *given) {
    *all = (hl_module_pipelines){module, hl_realloc(NULL, HL_MAX_PIPELINES, sizeof *all->found), .given = given};
    all->count = hl_find_pipelines(&module->image, all->found);
    if (!all->count)
        return;
    hl_texts_add_carried(&all->carried, &module->image);
    hl_line_rows_read(&all->lines, &module->image);
}

void hl_module_pipelines_fini(hl_module_pipelines *all) {
    free(all->found);
    hl_texts_fini(&all->carried);
    hl_line_rows_fini(&all->lines);
}

static const hl_text *find_text(hl_module_pipelines *all, hl_code_section section, size_t index) {
    const hl_text *given = hl_texts_find(all->given, section, all->found, all->count, index);
    return given ? given : hl_texts_find(&all->carried, section, all->found, all->count, index);
}

/* blur_for_video is no task of blur's, and neither are its own tasks. */
static bool is_task(const hl_module_pipelines *all, size_t index, const hl_function *function) {
    char name[HL_PIPELINE_NAME_BYTES];
    hl_name_of_symbol(function->name, name);
    const hl_found_pipeline *own = &all->found[index];
    bool is_own = hl_is_task_of(name, own->name);
    for (const hl_found_pipeline *other = all->found; is_own && other < all->found + all->count; other++)
        is_own = strlen(other->name) <= strlen(own->name) || strncmp(name, other->name, strlen(other->name)) != 0;
    return is_own;
}

/* Returns whether they have their symbols. */
static bool find_functions(hl_module_pipelines *all, size_t index, hl_functions *functions) {
    const hl_found_pipeline *pipeline = &all->found[index];
    const hl_function *own = hl_mapped_function_at(all->module, all->module->base + pipeline->entry);
    const hl_functions *symbols = hl_mapped_functions(all->module);
    for (size_t i = 0; own && i < symbols->count; i++)
        if (strstr(symbols->items[i].name, pipeline->name) && is_task(all, index, &symbols->items[i]))
            HL_PUSH(*functions, symbols->items[i]);
    /* A library that was stripped may export the pipeline alone. */
    if (own &&
        (functions->count || !all->module->image.is_stripped || all->module->image.header.e_machine != EM_X86_64)) {
        HL_PUSH(*functions, *own);
        return true;
    }
    hl_stripped_functions(&all->module->image, pipeline, functions);
    return own && functions->count == 1 && (functions->items[0].name = own->name);
}

typedef struct section_writer {
    FILE *out;
    size_t size;
} section_writer;

static FILE *begin_section(section_writer *writer, hl_code *code, hl_code_section section) {
    if (!(writer->out = open_memstream(&code->sections[section], &writer->size)))
        hl_out_of_memory();
    return writer->out;
}

static void write_bytes(hl_code *code, const hl_mapped_module *module, const hl_functions *functions) {
    section_writer writer;
    FILE *out = begin_section(&writer, code, HL_CODE_BYTES);
    for (const hl_function *function = functions->items; function < functions->items + functions->count; function++) {
        size_t available;
        const uint8_t *bytes = hl_image_bytes(&module->image, function->address, &available);
        fprintf(out, "%" PRIx64 " ", module->base + function->address);
        for (size_t i = 0; i < HL_MIN(available, function->size); i++) {
            putc_unlocked("0123456789abcdef"[bytes[i] >> 4], out);
            putc_unlocked("0123456789abcdef"[bytes[i] & 15], out);
        }
        fputc('\n', out);
    }
    fclose(out);
}

/* Stripped functions take the names in the listing or the statement, which are in the same order. */
static void write_symbols(hl_code *code, const hl_module_pipelines *all, size_t index, const hl_functions *functions,
                          const hl_function_names *listed) {
    section_writer writer;
    FILE *out = begin_section(&writer, code, HL_CODE_SYMBOLS);
    for (size_t i = 0; i < functions->count; i++) {
        const hl_function *function = &functions->items[i];
        const char *name = function->name                      ? function->name
                           : listed->count == functions->count ? listed->items[i]
                                                               : NULL;
        fprintf(out, "%" PRIx64 " %" PRIx64 " ", all->module->base + function->address, function->size);
        if (name || i + 1 == functions->count)
            fprintf(out, "%s\n", name ? name : all->found[index].name);
        else
            fprintf(out, "%s_par_for_task%zu\n", all->found[index].name, i + 1);
    }
    fclose(out);
}

/* Returns the path of the .stmt that they point into, or NULL if there are none. */
static const char *write_lines(hl_code *code, const hl_module_pipelines *all, const hl_functions *functions) {
    const char *path = NULL;
    section_writer writer;
    FILE *out = begin_section(&writer, code, HL_CODE_LINES);
    for (size_t i = 0; i < all->lines.rows.count; i++) {
        const hl_line_row *row = &all->lines.rows.items[i];
        bool is_own = false;
        for (size_t k = 0; k < functions->count; k++)
            is_own |= row->address - functions->items[k].address <= functions->items[k].size - (row->line != 0);
        if (is_own && row->line && !path)
            path = all->lines.paths.items[row->path];
        if (is_own)
            fprintf(out, "%" PRIx64 " %d\n", all->module->base + row->address, row->line);
    }
    fclose(out);
    return path;
}

static void drop_section(hl_code *code, hl_code_section section) {
    free(code->sections[section]);
    code->sections[section] = NULL;
}

/* A file that DWARF names may have been written anew since, so any other text comes first. But the conceptual
 * statement, which lines may point into, is not the one that a module carries. */
static void add_statement(hl_code *code, hl_module_pipelines *all, size_t index, const hl_functions *functions) {
    const char *path = write_lines(code, all, functions);
    const hl_text *text = find_text(all, HL_CODE_STMT, index);
    bool fits_lines = text && (text->path || !path || !strstr(path, "conceptual"));
    char *named = path && !fits_lines ? hl_text_read(path) : NULL;
    code->sections[HL_CODE_STMT] = named ? named : text ? hl_strdup(text->text) : NULL;
    if (!path || !(named || fits_lines))
        drop_section(code, HL_CODE_LINES);
    if (path && !named && !fits_lines)
        code->sections[HL_CODE_MISSING] =
            hl_format("Its DWARF lines point into %s, which cannot be read. Give that file with --stmt.", path);
    else if (!path && all->lines.failure)
        code->sections[HL_CODE_MISSING] = hl_format("Its DWARF lines cannot be read: %s.", all->lines.failure);
}

static char *what_is_missing(const hl_code *code, const hl_found_pipeline *pipeline, bool has_symbols) {
    if (code->sections[HL_CODE_LINES] || (code->sections[HL_CODE_LISTING] && code->sections[HL_CODE_STMT]))
        return NULL;
    if (code->sections[HL_CODE_LISTING])
        return hl_strdup("For its lines and the graph of its Funcs, give its generator's 'stmt' output with --stmt.");
    if (code->sections[HL_CODE_STMT])
        return hl_strdup("To tell all its loops apart, give its generator's 'assembly' output with --listing.");
    if (has_symbols)
        return hl_strdup("Its symbols name only its parallel loops. For every loop and Func, " HOW_TO_GIVE ".");
    return hl_format("It is stripped, so its parallel loops have only numbers%s. For every loop and Func, " HOW_TO_GIVE
                     ".",
                     pipeline->is_named ? "" : ", and it goes by the name of its output");
}

hl_code *hl_module_code(hl_module_pipelines *all, size_t index) {
    hl_code *code = hl_alloc(1, sizeof *code);
    hl_functions functions = {0};
    hl_function_names listed = {0};
    bool has_symbols = find_functions(all, index, &functions);
    const hl_text *listing = find_text(all, HL_CODE_LISTING, index);
    if (listing)
        code->sections[HL_CODE_LISTING] = hl_listing_of_pipeline(listing, &listed);
    const hl_text *stmt = listing ? NULL : find_text(all, HL_CODE_STMT, index);
    if (stmt)
        hl_statement_functions(stmt, &listed);
    code->sections[HL_CODE_MACHINE] =
        hl_strdup(all->module->image.header.e_machine == EM_X86_64 ? "x86-64" : "aarch64");
    write_bytes(code, all->module, &functions);
    write_symbols(code, all, index, &functions, &listed);
    add_statement(code, all, index, &functions);
    if (!code->sections[HL_CODE_MISSING])
        code->sections[HL_CODE_MISSING] = what_is_missing(code, &all->found[index], has_symbols);
    for (size_t i = 0; i < listed.count; i++)
        free(listed.items[i]);
    free(listed.items);
    free(functions.items);
    return code;
}

hl_code *hl_module_unknown_code(const hl_mapped_module *module) {
    hl_functions functions = {0};
    if (module->image.is_stripped && module->image.header.e_machine == EM_X86_64 && !hl_uses_runtime(&module->image))
        hl_stripped_candidates(&module->image, &functions);
    if (!functions.count)
        return NULL;
    hl_code *code = hl_alloc(1, sizeof *code);
    code->sections[HL_CODE_MACHINE] = hl_strdup("x86-64");
    code->sections[HL_CODE_MISSING] =
        hl_strdup("This file is stripped, and its pipelines have neither metadata nor checks, as with no_asserts and "
                  "--gc-sections. So they cannot be told apart, and their runs do not show. Profile it before it is "
                  "stripped.");
    write_bytes(code, module, &functions);
    free(functions.items);
    return code;
}
