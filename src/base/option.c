#include "base/option.h"

#include "base/c_locale.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static Status check_range(const Option *option, const char *text, double number) {
    if (option->min == ABOVE_ZERO && number < option->min)
        return REFUSE("--%s must be above 0, not %s", option->name, text);
    if (number < option->min)
        return REFUSE("--%s must be at least %.15g, not %s", option->name, option->min, text);
    if (option->max != 0 && number > option->max)
        return REFUSE("--%s must be at most %.15g, not %s", option->name, option->max, text);
    return STATUS_OK;
}

static Status parse_real(const Option *option, const char *text, double *number) {
    char *end = NULL;
    *number = strtod(text, &end);
    if (end == text || *end || !isfinite(*number))
        return REFUSE("--%s needs a number%s%s, not '%s'", option->name,
                      option->keyword ? " or " : "", option->keyword ? option->keyword : "", text);
    return check_range(option, text, *number);
}

// 1e6 is a whole number too.
static Status parse_integer(const Option *option, const char *text, int64_t *integer) {
    char *end = NULL;
    errno = 0;
    *integer = strtoll(text, &end, 10);
    if (end != text && !*end && errno == 0)
        return check_range(option, text, (double)*integer);
    const double number = strtod(text, &end);
    if (end == text || *end || number != floor(number))
        return REFUSE("--%s needs a whole number, not '%s'", option->name, text);
    if (fabs(number) > 0x1p53)
        return REFUSE("--%s is out of range: %s", option->name, text);
    *integer = (int64_t)number;
    return check_range(option, text, number);
}

// Adds the pieces of `text` to a list. A backslash protects a separator.
static Status split(const char *text, char separator, Arena *arena, Names *list) {
    const int64_t length = (int64_t)strlen(text);
    const char **names = ARENA_ARRAY(arena, const char *, list->count + length + 1);
    char *piece = ARENA_ARRAY(arena, char, length + 1);
    TRY(arena_status(arena));
    for (int i = 0; i < list->count; i++)
        names[i] = list->names[i];
    list->names = names;
    names[list->count++] = piece;
    for (; *text; text++) {
        if (*text == separator) {
            names[list->count++] = ++piece;
            continue;
        }
        text += text[0] == '\\' && text[1] == separator;
        *piece++ = *text;
    }
    return STATUS_OK;
}

static Status parse_numbers(const Option *option, const char *text, Arena *arena,
                            NumberList *list) {
    Names pieces = {0};
    if (!option->keyword || strcmp(text, option->keyword) != 0)
        TRY(split(text, ',', arena, &pieces));
    if (pieces.count > LONGEST_NUMBER_OPTION)
        return REFUSE("--%s takes at most %d numbers", option->name, LONGEST_NUMBER_OPTION);
    list->count = pieces.count;
    for (int i = 0; i < pieces.count; i++) {
        int64_t integer = 0;
        if (option->type == OPTION_INTEGERS)
            TRY(parse_integer(option, pieces.names[i], &integer));
        TRY(parse_real(option, pieces.names[i], &list->values[i]));
    }
    return STATUS_OK;
}

static Status parse_choice(const Option *option, const char *text, Arena *arena, int *index) {
    Names words = {0};
    TRY(split(option->value, '|', arena, &words));
    Suggestion suggestion = {.typed = text};
    for (int i = 0; i < words.count; i++) {
        if (strcmp(text, words.names[i]) == 0) {
            *index = i;
            return STATUS_OK;
        }
        suggestion_offer(&suggestion, words.names[i]);
    }
    if (suggestion.nearest)
        return REFUSE("--%s has no value '%s'; did you mean %s?", option->name, text,
                      suggestion.nearest);
    return REFUSE("--%s has no value '%s'; choose from %s", option->name, text, option->value);
}

static Status check_ending(const Option *option, const char *path, Arena *arena) {
    const char *endings = strchr(option->value, '.');
    if (!endings)
        return STATUS_OK;
    Names list = {0};
    TRY(split(endings, '|', arena, &list));
    for (int i = 0; i < list.count; i++)
        if (text_ends_with(path, list.names[i]) ||
            (strcmp(list.names[i], ".h5") == 0 && text_ends_with(path, ".hdf5")))
            return STATUS_OK;
    return REFUSE("--%s %s: the ending chooses the format, and must be %s", option->name, path,
                  endings);
}

Status option_store(const Option *option, const char *text, void *target, Arena *arena) {
    SCOPED_C_LOCALE;
    switch (option->type) {
    case OPTION_FLAG:
        *(bool *)target = true;
        return STATUS_OK;
    case OPTION_INTEGER:
        return parse_integer(option, text, target);
    case OPTION_REAL:
        return parse_real(option, text, target);
    case OPTION_CHOICE:
        return parse_choice(option, text, arena, target);
    case OPTION_REALS:
    case OPTION_INTEGERS:
        return parse_numbers(option, text, arena, target);
    case OPTION_NAMES:
        return split(text, ',', arena, target);
    default:
        if (!*text)
            return REFUSE("--%s is empty; it needs %s", option->name, option->value);
        *(const char **)target = text;
        return option->type == OPTION_OUTPUT ? check_ending(option, text, arena) : STATUS_OK;
    }
}
