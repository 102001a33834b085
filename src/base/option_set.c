#include "base/option_set.h"

#include <string.h>

void options_bind(OptionSet *set, OptionGroup group, void *target) {
    for (const Option *option = group.options; option->name && set->count < MAX_OPTIONS; option++)
        set->options[set->count++] = (BoundOption){
            .option = option,
            .title = group.title,
            .target = (char *)target + group.offset + option->offset,
        };
}

Status options_give(OptionSet *set, BoundOption *bound, const char *text) {
    const OptionType type = bound->option->type;
    if (bound->given && type != OPTION_NAMES && type != OPTION_FLAG)
        return REFUSE("--%s is given twice; keep one", bound->option->name);
    bound->given = true;
    const char *kept = arena_printf(&set->arena, "%s", text ? text : "");
    TRY(arena_status(&set->arena));
    return option_store(bound->option, kept, bound->target, &set->arena);
}

int options_find(const OptionSet *set, const char *name) {
    for (int i = 0; i < set->count; i++)
        if (strcmp(set->options[i].option->name, name) == 0)
            return i;
    return -1;
}

const char *options_nearest(const OptionSet *set, const char *typed) {
    Suggestion suggestion = {.typed = typed};
    for (int i = 0; i < set->count; i++)
        if (!set->options[i].option->is_operand)
            suggestion_offer(&suggestion, set->options[i].option->name);
    return suggestion.nearest;
}
