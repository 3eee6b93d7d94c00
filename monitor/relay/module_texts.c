#include "monitor/relay/module_texts.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define BEGIN_FUNCTION "\t.type\t"

static char *copy(const char *text, size_t length) {
    return memcpy(hl_alloc(length + 1, 1), text, length);
}

char *hl_text_read(const char *path) {
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return NULL;
    struct stat status;
    bool fits = fstat(fd, &status) == 0 && S_ISREG(status.st_mode) && status.st_size <= HL_CODE_MAX_SECTION;
    char *text = fits ? hl_alloc((size_t)status.st_size + 1, 1) : NULL;
    if (text && read(fd, text, (size_t)status.st_size) != status.st_size) {
        free(text);
        text = NULL;
    }
    close(fd);
    return text;
}

static const char *next_line(const char *line) {
    line += strcspn(line, "\n");
    return line + (*line == '\n');
}

/* Where the name starts, if the line is such as "external_plus_metadata func blur (input, blur_y) {"; or NULL. */
static const char *function_named(const char *line) {
    const char *after = line + strspn(line, "abcdefghijklmnopqrstuvwxyz_");
    return after > line && strncmp(after, " func ", strlen(" func ")) == 0 ? after + strlen(" func ") : NULL;
}

void hl_statement_functions(const hl_text *stmt, hl_function_names *names) {
    for (const char *line = stmt->text, *name; *line; line = next_line(line))
        if ((name = function_named(line)))
            HL_PUSH(*names, copy(name, strcspn(name, " \n")));
}

/* The pipeline is the last function, after its tasks. */
static void name_statement(hl_text *stmt) {
    const char *name = "", *output = "";
    for (const char *line = stmt->text; *line; line = next_line(line)) {
        if (!function_named(line))
            continue;
        name = function_named(line);
        for (output = name + strcspn(name, ")\n"); output > name && !strchr("( ", output[-1]);)
            output--;
    }
    for (const char *colons; (colons = memchr(name, ':', strcspn(name, " \n")));) /* Its C++ namespace. */
        name = colons + 1;
    stmt->name = copy(name, strcspn(name, " \n"));
    stmt->output = copy(output, strcspn(output, ")\n"));
}

/* The name of the function that this line of a listing begins, or NULL. The caller frees it. */
static char *function_begun(const char *line) {
    if (strncmp(line, BEGIN_FUNCTION, strlen(BEGIN_FUNCTION)) != 0)
        return NULL;
    const char *name = line + strlen(BEGIN_FUNCTION), *comma = name + strcspn(name, ",\n");
    if (*comma != ',' || !comma[1] || strncmp(comma + 2, "function", strlen("function")) != 0)
        return NULL;
    bool is_quoted = *name == '"' && comma - name > 1;
    return copy(name + is_quoted, (size_t)(comma - name) - (is_quoted ? 2 : 0));
}

/* The pipeline is the last function that NAME_argv follows. */
static void name_listing(hl_text *listing) {
    char *previous = hl_strdup("");
    listing->name = hl_strdup("");
    listing->output = hl_strdup("");
    for (const char *line = listing->text; *line; line = next_line(line)) {
        char *symbol = function_begun(line), name[HL_PIPELINE_NAME_BYTES];
        if (!symbol)
            continue;
        hl_name_of_symbol(symbol, name);
        if (*previous && strncmp(name, previous, strlen(previous)) == 0 &&
            strcmp(name + strlen(previous), "_argv") == 0) {
            free(listing->name);
            listing->name = hl_strdup(previous);
        }
        free(previous);
        free(symbol);
        previous = hl_strdup(name);
    }
    free(previous);
}

void hl_texts_add(hl_texts *texts, hl_code_section section, char *path, char *text) {
    hl_text added = {section, path, .text = text ? text : hl_strdup("")};
    if (section == HL_CODE_STMT)
        name_statement(&added);
    else
        name_listing(&added);
    HL_PUSH(*texts, added);
}

static void add_note(void *texts, uint32_t type, const char *bytes, size_t size) {
    if ((type == HL_CODE_STMT || type == HL_CODE_LISTING) && size <= HL_CODE_MAX_SECTION)
        hl_texts_add(texts, (hl_code_section)type, NULL, copy(bytes, size));
}

void hl_texts_add_carried(hl_texts *texts, const hl_image *image) {
    hl_image_notes(image, HL_TEXT_NOTE_OWNER, add_note, texts);
}

void hl_texts_fini(hl_texts *texts) {
    for (hl_text *text = texts->items; text && text < texts->items + texts->count; text++) {
        free(text->path);
        free(text->text);
        free(text->name);
        free(text->output);
    }
    free(texts->items);
    *texts = (hl_texts){0};
}

/* A stripped pipeline may have lost its name, and compile_to_lowered_stmt is never told it. */
static bool has_output(const hl_text *text, const hl_found_pipeline *pipeline) {
    const char *output = pipeline->checks.last_name;
    if (!output || text->section == HL_CODE_STMT)
        return output && strcmp(text->output, output) == 0 && (!pipeline->is_named || strcmp(text->name, output) == 0);
    char *constant = hl_format("\t.asciz\t\"%s\"\n", output);
    bool has = !pipeline->is_named && *text->name && strstr(text->text, constant);
    free(constant);
    return has;
}

static bool is_of(const hl_text *text, const hl_found_pipeline *pipelines, size_t count, size_t index) {
    if (pipelines[index].is_named && strcmp(text->name, pipelines[index].name) == 0)
        return true;
    bool is_sole = has_output(text, &pipelines[index]);
    for (size_t i = 0; i < count && is_sole; i++)
        is_sole = i == index || !(strcmp(text->name, pipelines[i].name) == 0 || has_output(text, &pipelines[i]));
    return is_sole;
}

const hl_text *hl_texts_find(hl_texts *texts, hl_code_section section, const hl_found_pipeline *pipelines, size_t count,
                             size_t index) {
    hl_text *found = NULL; /* The last, as with any option that is given twice. */
    for (size_t i = 0; i < texts->count; i++) {
        if (texts->items[i].section == section && is_of(&texts->items[i], pipelines, count, index)) {
            found = &texts->items[i];
            found->is_used = true;
        }
    }
    return found;
}

char *hl_listing_of_pipeline(const hl_text *listing, hl_function_names *names) {
    hl_bytes kept = {0};
    bool is_inside = false;
    for (const char *line = listing->text, *next; *line; line = next) {
        next = next_line(line);
        char *symbol = function_begun(line), name[HL_PIPELINE_NAME_BYTES];
        if (symbol) {
            hl_name_of_symbol(symbol, name);
            is_inside = strcmp(name, listing->name) == 0 || hl_is_task_of(name, listing->name);
        }
        if (symbol && is_inside)
            HL_PUSH(*names, symbol);
        else
            free(symbol);
        if (is_inside)
            hl_bytes_add(&kept, line, (size_t)(next - line));
        is_inside &= strncmp(line, "\t.size\t", strlen("\t.size\t")) != 0;
    }
    hl_bytes_byte(&kept, 0);
    return (char *)kept.items;
}
