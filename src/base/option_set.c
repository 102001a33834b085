#include "base/option_set.h"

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
