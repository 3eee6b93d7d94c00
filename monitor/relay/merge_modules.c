/* Puts the pipelines of a process's executable and libraries into the stream. Where there are samples to place, all of
 * them go as soon as their module is seen. Otherwise only a statement is of use, and it goes at its first run. */
#include "monitor/relay/merge_parts.h"
#include "monitor/relay/module_code.h"

#include <stdlib.h>

static bool wants_any(const hl_merge *merge) {
    return merge->options.wants || merge->given.count;
}

static void put(hl_merge *merge, hl_member *member, hl_code *code, uint32_t name) {
    code->sections[HL_CODE_PIPELINE] = hl_strdup(hl_stream_name(&merge->stream, name));
    hl_merge_put_code(merge, member, code);
}

static bool has_halide(const hl_member *member, hl_mapped_module *module) {
    if (!module->was_examined)
        module->has_halide = hl_mapped_open(module, member->pid) && hl_mapped_may_have_halide(module);
    module->was_examined = true;
    return module->has_halide;
}

static void put_all(hl_merge *merge, hl_member *member, hl_mapped_module *module) {
    hl_module_pipelines all;
    hl_module_pipelines_init(&all, module, &merge->given);
    for (size_t i = 0; i < all.count; i++) {
        uint32_t name = hl_merge_name(merge, all.found[i].name, strlen(all.found[i].name));
        put(merge, member, hl_module_code(&all, i), hl_merge_pipeline_name(merge, name, module->identity));
    }
    hl_code *unknown = all.count ? NULL : hl_module_unknown_code(module);
    const char *file = strrchr(module->path, '/') + 1;
    if (unknown)
        put(merge, member, unknown, hl_merge_name(merge, file, strlen(file)));
    hl_module_pipelines_fini(&all);
}

void hl_member_read_modules(hl_merge *merge, hl_member *member) {
    if (!wants_any(merge))
        return;
    hl_modules_scan(&member->modules, member->pid);
    for (size_t i = 0; i < member->modules.mapped.count && merge->options.wants & HL_WANT_PROBES; i++) {
        hl_mapped_module *module = member->modules.mapped.items[i];
        if (!module->was_examined && has_halide(member, module))
            put_all(merge, member, module);
    }
}

/* Returns whether the module has a pipeline of that name. */
static bool put_statement(hl_merge *merge, hl_member *member, hl_mapped_module *module, uint32_t name, uint32_t shown) {
    hl_module_pipelines all;
    hl_module_pipelines_init(&all, module, &merge->given);
    size_t index = 0;
    while (index < all.count && strcmp(all.found[index].name, hl_stream_name(&merge->stream, name)) != 0)
        index++;
    /* One that has lost its name is known by its statement, which has both that and its output's. */
    bool has_texts = all.given->count || all.carried.count || all.lines.rows.count, is_found = index < all.count;
    for (size_t i = 0; i < all.count && has_texts; i++) {
        if (is_found ? i != index : all.found[i].is_named)
            continue;
        hl_code *code = hl_module_code(&all, i), *stmt = hl_alloc(1, sizeof *stmt);
        char *heading = hl_format(" func %s (", hl_stream_name(&merge->stream, name));
        stmt->sections[HL_CODE_STMT] = code->sections[HL_CODE_STMT];
        code->sections[HL_CODE_STMT] = NULL;
        if (stmt->sections[HL_CODE_STMT] && (is_found || strstr(stmt->sections[HL_CODE_STMT], heading)))
            put(merge, member, stmt, shown);
        else
            hl_code_free(stmt);
        free(heading);
        hl_code_free(code);
    }
    hl_module_pipelines_fini(&all);
    return is_found;
}

void hl_member_note_run(hl_merge *merge, hl_member *member, uint32_t name, uint32_t shown, uint64_t identity) {
    uint64_t key = hl_mix(identity) + name;
    if (!wants_any(merge) || hl_map_get(&member->pipelines_run, key))
        return;
    hl_map_set(&member->pipelines_run, key, 1);
    hl_member_read_modules(merge, member);
    /* A JIT pipeline has its own texts, and is no reason to complain of the user's. */
    for (size_t i = 0; i < merge->given.count; i++)
        merge->given.items[i].is_used |= strcmp(merge->given.items[i].name, hl_stream_name(&merge->stream, name)) == 0;
    for (size_t i = 0; i < member->modules.mapped.count && identity && !(merge->options.wants & HL_WANT_PROBES); i++) {
        hl_mapped_module *module = member->modules.mapped.items[i];
        if (hl_mapped_open(module, member->pid) && (module->identity == identity || !module->identity) &&
            has_halide(member, module) && put_statement(merge, member, module, name, shown))
            break;
    }
}

hl_module_kind hl_member_module(const hl_member *member, uint64_t address) {
    const hl_mapped_module *module = hl_modules_find(&member->modules, address);
    return !module ? HL_MODULE_UNKNOWN : module->has_halide ? HL_MODULE_HALIDE : HL_MODULE_FOREIGN;
}

static bool is_runtimes(const char *name) {
    return !strncmp(name, "halide_", strlen("halide_")) || strstr(name, "6Halide7Runtime8Internal");
}

bool hl_member_symbol(hl_member *member, uint64_t address, hl_symbol *symbol) {
    hl_mapped_module *module = hl_modules_find(&member->modules, address);
    *symbol = (hl_symbol){.module = module ? module->path : NULL};
    if (!module || !hl_mapped_open(module, member->pid))
        return module;
    const hl_function *function = hl_mapped_function_at(module, address);
    symbol->name = function ? function->name : NULL;
    symbol->is_runtime =
        module->has_halide && (function ? is_runtimes(function->name) : hl_mapped_is_frameless(module, address));
    return true;
}

void hl_merge_read_given(hl_merge *merge) {
    for (const char *at = merge->options.code_files; at && *at; at += strlen(at) + 1)
        hl_texts_add(&merge->given, *at == HL_CODE_STMT ? HL_CODE_STMT : HL_CODE_LISTING, hl_strdup(at + 1),
                     hl_text_read(at + 1));
}

void hl_merge_tell_unused(hl_merge *merge) {
    for (hl_text *text = merge->given.items; text && text < merge->given.items + merge->given.count; text++) {
        if (text->is_used)
            continue;
        text->is_used = true;
        bool is_stmt = text->section == HL_CODE_STMT;
        char *sentence =
            *text->name
                ? hl_format("%s was not used: it is of a pipeline named %s, which hlive did not %s", text->path,
                            text->name, merge->options.wants & HL_WANT_PROBES ? "find in the program" : "see run")
                : hl_format("%s was not used: it is not the '%s' output of a Halide pipeline", text->path,
                            is_stmt ? "stmt" : "assembly");
        hl_merge_decline(merge, sentence);
        free(sentence);
    }
}
