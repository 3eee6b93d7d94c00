#include "proto/trace/code.h"

#include <stdlib.h>
#include <string.h>

void hl_code_free(hl_code *code) {
    for (size_t i = 0; code && i < HL_CODE_SECTION_COUNT; i++)
        free(code->sections[i]);
    free(code);
}

bool hl_code_is_jit(const hl_code *code) {
    const char *stmt = code->sections[HL_CODE_STMT];
    return stmt && code->sections[HL_CODE_PIPELINE] && memmem(stmt, strcspn(stmt, "\n"), "-jit", 4);
}

void hl_code_split(const hl_code *code, void (*put)(void *context, const hl_event *piece), void *context) {
    char *text = hl_alloc(HL_CODE_PIECE_BYTES + 1, 1);
    hl_event piece = {.kind = HL_CODE, .count = code->id, .text = text};
    for (piece.value_index = HL_CODE_END + 1; piece.value_index < HL_CODE_SECTION_COUNT; piece.value_index++) {
        for (const char *rest = code->sections[piece.value_index]; rest && *rest;) {
            size_t size = strnlen(rest, HL_CODE_PIECE_BYTES);
            *(char *)mempcpy(text, rest, size) = 0;
            rest += size;
            put(context, &piece);
        }
    }
    *text = 0;
    piece.value_index = HL_CODE_END;
    put(context, &piece);
    free(text);
}

static void forget_pieces(hl_code_reader *reader) {
    for (size_t i = 0; i < HL_CODE_SECTION_COUNT; i++)
        free(reader->sections[i].items);
    memset(reader->sections, 0, sizeof reader->sections);
    reader->id = 0;
}

static hl_code *complete(hl_code_reader *reader) {
    hl_code *code = hl_alloc(1, sizeof *code);
    code->id = reader->id;
    for (size_t i = 0; i < HL_CODE_SECTION_COUNT; i++) {
        hl_bytes *section = &reader->sections[i];
        if (section->count) {
            hl_bytes_byte(section, 0);
            code->sections[i] = hl_realloc(section->items, section->count, 1);
            section->items = NULL;
        }
    }
    hl_map_set(&reader->complete, code->id, 1);
    forget_pieces(reader);
    return code;
}

hl_code *hl_code_reader_put(hl_code_reader *reader, const hl_event *piece) {
    int32_t section = piece->value_index;
    if (!piece->count || hl_map_get(&reader->complete, piece->count))
        return NULL;
    /* A code starts with its pipeline's name, so a reader who came in the middle waits for it to be sent again. */
    if (section == HL_CODE_PIPELINE) {
        forget_pieces(reader);
        reader->id = piece->count;
    }
    if (piece->count != reader->id || section < 0 || section >= HL_CODE_SECTION_COUNT)
        return NULL;
    if (section == HL_CODE_END)
        return complete(reader);
    if (piece->text && reader->sections[section].count < HL_CODE_MAX_SECTION)
        hl_bytes_add(&reader->sections[section], piece->text, strlen(piece->text));
    return NULL;
}

void hl_code_reader_fini(hl_code_reader *reader) {
    forget_pieces(reader);
    hl_map_fini(&reader->complete);
}
