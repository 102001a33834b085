// A build tool that prints the man page or the bash completion from the option tables. It never
// starts MPI, so it runs on a build host where mpirun does not.
#include "cli/options.h"
#include "commands/registry.h"

#include <stdlib.h>
#include <string.h>

static void print_roff(const char *text) {
    fputs("\\&", stdout);
    for (; *text; text++) {
        const char *escape = *text == '-'    ? "\\-"
                             : *text == '\\' ? "\\e"
                             : *text == '\'' ? "\\(aq"
                             : *text == '|'  ? "|\\:"
                                             : NULL;
        escape ? fputs(escape, stdout) : putchar(*text);
    }
}

static void print_man_option(const Option *option) {
    printf(".TP\n");
    if (!option->is_operand) {
        printf("\\fB\\-\\-");
        print_roff(option->name);
        printf("\\fR ");
    }
    printf("\\fI");
    print_roff(option->value ? option->value : "");
    printf("\\fR\n");
    print_roff(option->help);
    printf(".\n");
}

static void print_man_command(const Command *command, const OptionSet *set) {
    printf(".SH \"mmd_dist %s\"\n", command->name);
    print_roff(command->purpose);
    printf(".\n.PP\n.B mmd_dist %s\n", command->name);
    print_roff(command->usage);
    putchar('\n');
    for (int i = 0; i < set->count; i++) {
        if (i == 0 || strcmp(set->options[i].title, set->options[i - 1].title) != 0)
            printf(".SS %s\n", set->options[i].title);
        print_man_option(set->options[i].option);
    }
    printf(".SS Example\n");
    print_roff(command->example);
    putchar('\n');
}

// One line for each option: the command, the option, and its choices or the kind of its value.
static void print_completion_command(const Command *command, const OptionSet *set) {
    for (int i = 0; i < set->count; i++) {
        const Option *option = set->options[i].option;
        const bool is_file = option->type == OPTION_INPUT || option->type == OPTION_OUTPUT;
        const char *values = option->type == OPTION_CHOICE ? option->value
                             : option->type == OPTION_FLAG ? "<none>"
                             : is_file                     ? "<file>"
                                                           : "<text>";
        printf("%s %s%s %s\n", command->name, option->is_operand ? "" : "--",
               option->is_operand ? "operand" : option->name, values);
    }
}

static void print_commands(void (*print)(const Command *, const OptionSet *)) {
    for (const Command *const *command = commands; *command; command++) {
        SCOPED(runner_release) Runner runner = {0};
        if (options_create(*command, (Comm){0}, &(ProgramOptions){0}, &runner) != STATUS_OK)
            exit(1);
        print(*command, &runner.options);
    }
}

// Copies the template, with the commands in place of the line @COMMANDS@.
int main(int argc, char **argv) {
    FILE *template = argc == 3 ? fopen(argv[2], "r") : NULL;
    if (!template) {
        fprintf(stderr, "usage: manual man|completion TEMPLATE\n");
        return 2;
    }
    for (char line[256]; fgets(line, sizeof line, template);) {
        if (strcmp(line, "@COMMANDS@\n") != 0)
            fputs(line, stdout);
        else
            print_commands(strcmp(argv[1], "man") == 0 ? print_man_command
                                                       : print_completion_command);
    }
    fclose(template);
    return fflush(stdout) == 0 ? 0 : 1;
}
