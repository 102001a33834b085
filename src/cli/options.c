#include "cli/options.h"

#include "commands/shared/summary.h"

#include <popt.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

Status options_create(const Command *command, Comm comm, ProgramOptions *own, Runner *runner) {
    static const Option general[] = {
        {"jobs", OPTION_TEXT, offsetof(ProgramOptions, jobs), "N|all",
         .help = "Use N cores of this machine, with a rank on each (default: 1)"},
        {"json", OPTION_FLAG, offsetof(ProgramOptions, json),
         .help = "Print the summary as one JSON object"},
        {"quiet", OPTION_FLAG, offsetof(ProgramOptions, quiet), .help = "Show no progress"},
        {"help", OPTION_FLAG, offsetof(ProgramOptions, help), .help = "Show this help"},
        {0}};
    TRY(runner_create(command, comm, runner));
    options_bind(&runner->options, (OptionGroup){.title = "General", .options = general}, own);
    return STATUS_OK;
}

static Status give_operand(OptionSet *set, const char *command, const char *text) {
    for (int i = 0; i < set->count; i++)
        if (set->options[i].option->is_operand && !set->options[i].given)
            return options_give(set, &set->options[i], text);
    if (options_check_required(set, command) != STATUS_OK)
        return REFUSE("unexpected argument '%s': %s", text, error_message());
    if (access(text, F_OK) == 0)
        return REFUSE("unexpected argument '%s'; for a table in several files, name their folder "
                      "or put a glob in quotes",
                      text);
    for (int i = 0; i < set->count; i++)
        if (set->options[i].given && set->options[i].option->type == OPTION_NAMES)
            return REFUSE("unexpected argument '%s'; a list takes commas, as in --%s a,b", text,
                          set->options[i].option->name);
    return REFUSE("unexpected argument '%s'; see mmd_dist %s --help", text, command);
}

static Status refuse_unknown(const OptionSet *set, const char *command, const char *word) {
    char name[64];
    const char *start = word + strspn(word, "-");
    snprintf(name, sizeof name, "%.*s", (int)strcspn(start, "="), start);
    const char *nearest = options_nearest(set, name);
    if (nearest)
        return REFUSE("%s has no option %s; did you mean --%s?", command, word, nearest);
    return REFUSE("%s has no option %s; see mmd_dist %s --help", command, word, command);
}

static void free_context(poptContext *context) {
    poptFreeContext(*context);
}

static Status give_option(OptionSet *set, BoundOption *bound, poptContext context) {
    char *text = bound->option->type == OPTION_FLAG ? NULL : poptGetOptArg(context);
    const Status status = text && strncmp(text, "--", 2) == 0 && text[2] >= 'a'
                              ? REFUSE("--%s needs a value before %s", bound->option->name, text)
                              : options_give(set, bound, text);
    free(text);
    return status;
}

Status options_parse(OptionSet *set, int count, const char **words) {
    struct poptOption table[MAX_OPTIONS + 1] = {{0}};
    for (int i = 0, used = 0; i < set->count; i++) {
        const Option *option = set->options[i].option;
        if (!option->is_operand)
            table[used++] = (struct poptOption){
                .longName = option->name,
                .shortName = strcmp(option->name, "help") == 0 ? 'h' : '\0',
                .argInfo = option->type == OPTION_FLAG ? POPT_ARG_NONE : POPT_ARG_STRING,
                .val = i + 1};
    }
    SCOPED(free_context) poptContext context = poptGetContext(NULL, count, words, table, 0);
    int code;
    while ((code = poptGetNextOpt(context)) > 0)
        TRY(give_option(set, &set->options[code - 1], context));
    if (code == POPT_ERROR_BADOPT)
        return refuse_unknown(set, words[0], poptBadOption(context, 0));
    if (code == POPT_ERROR_NOARG)
        return REFUSE("%s needs a value", poptBadOption(context, 0));
    if (code < -1)
        return REFUSE("%s: %s", poptBadOption(context, 0), poptStrerror(code));
    for (const char *operand; (operand = poptGetArg(context));)
        TRY(give_operand(set, words[0], operand));
    return STATUS_OK;
}

Status options_check_required(const OptionSet *set, const char *command) {
    const int dry_run = options_find(set, "dry-run");
    const bool writes = dry_run < 0 || !set->options[dry_run].given;
    for (int i = 0; i < set->count; i++) {
        const Option *option = set->options[i].option;
        if (!option->required || set->options[i].given ||
            (option->type == OPTION_OUTPUT && !writes))
            continue;
        if (option->is_operand)
            return REFUSE("%s needs %s; see mmd_dist %s --help", command, option->value, command);
        return REFUSE("%s needs --%s %s; see mmd_dist %s --help", command, option->name,
                      option->value, command);
    }
    return STATUS_OK;
}

enum { HELP_INDENT = 28, HELP_WIDTH = 92 };

void options_print_help(const Command *command, const OptionSet *set) {
    printf("%s.\n\nUsage: mmd_dist %s %s\n", command->purpose, command->name, command->usage);
    for (int i = 0; i < set->count; i++) {
        const Option *option = set->options[i].option;
        if (i == 0 || strcmp(set->options[i].title, set->options[i - 1].title) != 0)
            printf("\n%s:\n", set->options[i].title);
        const int column = option->is_operand
                               ? printf("  %s", option->value)
                               : printf("  --%s%s%s", option->name, option->value ? " " : "",
                                        option->value ? option->value : "");
        const bool is_long = column > HELP_INDENT - 2;
        if (is_long)
            putchar('\n');
        print_wrapped(is_long ? 0 : column, HELP_INDENT, HELP_WIDTH, option->help);
    }
    printf("\nExample:\n  %s\n", command->example);
}
