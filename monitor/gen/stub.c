#include "monitor/gen/stub.h"

#include "monitor/text/lines.h"

#include <string.h>

/* The values of "enum class TYPE {", which has one a line, as "a|b"; or else the type itself. */
static const char *choices_of(hl_workshop *shop, const char *stub, const char *type) {
    const char *opening = HL_KEPT_TEXT(shop, "enum class %s {\n", type), *at = strstr(stub, opening), *choices = NULL;
    for (at = at ? at + strlen(opening) : ""; *at == ' '; at += strspn(at, ",\n")) {
        at += strspn(at, " ");
        int length = (int)strcspn(at, ",\n");
        choices = HL_KEPT_TEXT(shop, "%s%s%.*s", choices ? choices : "", choices ? "|" : "", length, at);
        at += length;
    }
    return choices ? choices : type;
}

/* A default as the command line spells it, where C++ has 1.5f or Enum_way::root. */
static const char *as_typed(const char *type, char *value) {
    size_t length = strlen(value);
    if (strcmp(type, "float") == 0 && length > 1 && value[length - 1] == 'f' && value[length - 2] != 'n')
        value[length - 1] = 0;
    bool is_enum = strncmp(type, "Enum_", strlen("Enum_")) == 0 && strrchr(value, ':');
    return is_enum ? strrchr(value, ':') + 1 : value;
}

/* They are lines of "TYPE NAME{ DEFAULT };" in a struct. */
const char *hl_stub_parameters(hl_workshop *shop, char *stub) {
    const char *list = "";
    char *rest = strstr(stub, "struct GeneratorParams");
    if (rest)
        hl_next_line(&rest);
    for (char *line; rest && (line = hl_next_line(&rest));) {
        char *open = strstr(line, "{ "), *close = strrchr(line, '}'), *name = open;
        if (!open || !close || close < open + 3)
            break;
        *open = close[-1] = 0;
        while (name > line && name[-1] != ' ')
            name--;
        line += strspn(line, " ");
        const char *type = HL_KEPT_TEXT(shop, "%.*s", (int)(name - line) - 1, line);
        list = HL_KEPT_TEXT(shop, "%s  %s: %s, default %s\n", list, name, choices_of(shop, stub, type),
                            as_typed(type, open + 2));
    }
    return list;
}
