/* Statements and listings that were written for pipelines ahead of time, and which pipeline each is of. They are told
 * by what is in them, never by a file's name. */
#pragma once

#include "proto/binary/pipelines.h"
#include "proto/trace/code.h"

/* A module carries them in ELF notes of HL_TEXT_NOTE_OWNER. A note's type is the hl_code_section. */
_Static_assert(HL_CODE_STMT == 6 && HL_CODE_LISTING == 7, "as in shim/cmake/hlive-code.cpp");

typedef struct hl_text {
    hl_code_section section; /* HL_CODE_STMT or HL_CODE_LISTING. */
    char *path;              /* NULL for one that a module carries. */
    char *text;              /* Empty if it could not be read. */
    char *name, *output;     /* Of its pipeline, and of that one's last buffer; either may be "". */
    bool is_used;
} hl_text;
typedef HL_ARRAY(hl_text) hl_texts;

/* The text of a regular file that is not too large for a section, or NULL. */
char *hl_text_read(const char *path);
/* Takes over `path` and `text`. */
void hl_texts_add(hl_texts *texts, hl_code_section section, char *path, char *text);
void hl_texts_add_carried(hl_texts *texts, const hl_image *image);
void hl_texts_fini(hl_texts *texts);

/* The text of the pipeline at `index` among those of its module, or NULL. It counts as used. */
const hl_text *hl_texts_find(hl_texts *texts, hl_code_section section, const hl_found_pipeline *pipelines, size_t count,
                             size_t index);

/* Of a listing, which may hold the runtime too: the pipeline's functions alone. Their names are added to `names`, in
 * order. The caller frees all. */
typedef HL_ARRAY(char *) hl_function_names;
char *hl_listing_of_pipeline(const hl_text *listing, hl_function_names *names);
/* Adds the names of a statement's functions, in order. */
void hl_statement_functions(const hl_text *stmt, hl_function_names *names);
