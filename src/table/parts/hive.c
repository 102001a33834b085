#include "table/parts/parts.h"

#include <ctype.h>
#include <stdlib.h>

// %2F stands for a slash.
static void decode(const char *at, const char *end, char *out) {
    for (; at < end; out++) {
        const bool is_escape = end - at >= 3 && at[0] == '%' && isxdigit((unsigned char)at[1]) &&
                               isxdigit((unsigned char)at[2]);
        *out = is_escape ? (char)strtol((char[]){at[1], at[2], '\0'}, NULL, 16) : *at;
        at += is_escape ? 3 : 1;
    }
    *out = '\0';
}

bool hive_next(const char **name, HiveFolder *folder) {
    for (const char *slash; (slash = strchr(*name, '/'));) {
        const char *start = *name, *equals = memchr(start, '=', slash - start);
        *name = slash + 1;
        if (!equals || equals == start || slash - start > NAME_MAX)
            continue;
        decode(start, equals, folder->key);
        decode(equals + 1, slash, folder->value);
        if (strcmp(folder->value, "__HIVE_DEFAULT_PARTITION__") == 0)
            folder->value[0] = '\0';
        return true;
    }
    return false;
}

bool hive_find(const Table *table, const char *name, int column, HiveFolder *folder) {
    while (hive_next(&name, folder))
        if (table_find(table, folder->key) == column)
            return true;
    return false;
}
