#include "base/isa.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/dry_run.h"

#include <cblas.h>
#include <errno.h>
#include <signal.h>
#include <string.h>

#define X(name) &name##_command,
static const Command *const commands[] = {COMMAND_NAMES NULL};
#undef X

static const Option seed_options[] = {{"seed", OPTION_INTEGER, offsetof(Session, seed), "N",
                                       "The same seed gives the same result (default 0)"},
                                      {0}};
static const Option checkpoint_options[] = {
    {"checkpoint", OPTION_OUTPUT, offsetof(Session, checkpoint), "FILE",
     "Save progress there, and resume from it when it exists. SIGUSR1 saves and exits with 75"},
    {"checkpoint-interval", OPTION_REAL, offsetof(Session, job.seconds_between_saves), "SECONDS",
     "Time between saves (default 300)"},
    {0}};
static const Option dry_run_options[] = {
    {"dry-run", OPTION_FLAG, offsetof(Session, dry_run), NULL,
     "Read the tables, show the plan, the memory a rank needs and a time estimate, and stop"},
    {"for-ranks", OPTION_INTEGER, offsetof(Session, planned_ranks), "N",
     "With --dry-run: estimate for this many ranks (default: those running)", 1, 1e7},
    {0}};
static const Option general_options[] = {
    {"json", OPTION_FLAG, offsetof(Session, json), NULL, "Print the summary as one JSON object"},
    {"quiet", OPTION_FLAG, offsetof(Session, quiet), NULL, "Show no progress"},
    {"help", OPTION_FLAG, offsetof(Session, help), NULL, "Show this help"},
    {0}};

static void print_overview(void) {
    printf("mmd_dist corrects the shift between a training table and the table a model will be "
           "used on.\n\nUsage: [mpirun -n RANKS] mmd_dist COMMAND [OPTIONS]\n\nCommands:\n");
    for (const Command *const *command = commands; *command; command++)
        printf("  %-9s %s\n", (*command)->name, (*command)->purpose);
    printf("\nSee mmd_dist COMMAND --help, or mmd_dist --version.\n");
}

static void print_help(const Command *command, const OptionSet *options) {
    printf("%s.\n\nUsage: mmd_dist %s %s\n", command->purpose, command->name, command->usage);
    options_print_help(options, stdout);
    printf("\nExample:\n  %s\n", command->example);
}

static void bind_options(const Command *command, Session *session, void *arguments) {
    OptionSet *set = &session->options;
    for (const OptionGroup *group = command->groups; group->title; group++)
        options_bind(set, *group, arguments);
    if (command->takes & TAKES_SEED)
        options_bind(set, (OptionGroup){"General", seed_options}, session);
    if (command->takes & TAKES_CHECKPOINT)
        options_bind(set, (OptionGroup){"General", checkpoint_options}, session);
    if (command->takes & TAKES_DRY_RUN)
        options_bind(set, (OptionGroup){"General", dry_run_options}, session);
    options_bind(set, (OptionGroup){"General", general_options}, session);
}

static void print_summary(const Command *command, const Session *session) {
    if (session->json) {
        json_dumpf(session->summary, stdout, JSON_INDENT(2));
        putchar('\n');
    } else if (session->dry_run) {
        dry_run_print(session->summary);
    } else {
        command->print(session->summary);
    }
}

static Status run_command(const Command *command, Comm comm, int count, const char **words) {
    SCOPED(session_end) Session session = {.job = {.comm = comm, .seconds_between_saves = 300}};
    void *arguments = arena_alloc(&session.options.arena, 1, command->arguments_size);
    TRY(comm_agree(comm, arena_status(&session.options.arena)));
    if (command->set_defaults)
        command->set_defaults(arguments);
    bind_options(command, &session, arguments);
    TRY(comm_agree(comm, options_parse(&session.options, count, words)));
    if (session.help) {
        if (comm.rank == 0)
            print_help(command, &session.options);
        return STATUS_OK;
    }
    TRY(options_check_required(&session.options, command->name));
    TRY(comm_agree(comm, isa_check_environment()));
    TRY(session_begin(&session, count, words));
    TRY(session_check_outputs(&session));
    const Status status = command->run(&session, arguments);
    progress_clear(&session.progress);
    if (status != STATUS_OK && !session.summary_explains_failure)
        return status;
    if (status == STATUS_OK && !session.dry_run)
        checkpoint_remove(comm, &session.job.checkpoint);
    session_finish_summary(&session);
    if (comm.rank == 0)
        print_summary(command, &session);
    return status;
}

static bool is_one_of(const char *word, const char *a, const char *b) {
    return strcmp(word, a) == 0 || strcmp(word, b) == 0;
}

static Status dispatch(Comm comm, int count, const char **words) {
    if (count == 0 || is_one_of(words[0], "--help", "-h") || strcmp(words[0], "help") == 0) {
        if (comm.rank == 0)
            print_overview();
        return STATUS_OK;
    }
    if (is_one_of(words[0], "--version", "-V")) {
        if (comm.rank == 0)
            printf("mmd_dist %s (%s kernels)\n", MMD_DIST_VERSION, isa_name(isa_chosen()));
        return STATUS_OK;
    }
    Suggestion suggestion = {.typed = words[0]};
    for (const Command *const *command = commands; *command; command++) {
        if (strcmp(words[0], (*command)->name) == 0)
            return run_command(*command, comm, count, words);
        suggestion_offer(&suggestion, (*command)->name);
    }
    if (suggestion.nearest)
        return REFUSE("there is no command '%s'; did you mean %s?", words[0], suggestion.nearest);
    return REFUSE("there is no command '%s'; see mmd_dist --help", words[0]);
}

int main(int argc, char **argv) {
    // A file-size limit then fails one write, with a message, rather than killing the rank.
    signal(SIGXFSZ, SIG_IGN);
    MPI_Init(&argc, &argv);
#ifdef OPENBLAS_VERSION
    openblas_set_num_threads(1);
#endif
    h5_silence();
    const Comm comm = comm_wrap(MPI_COMM_WORLD);
    Status status = dispatch(comm, argc - 1, (const char **)argv + 1);
    if (status == STATUS_OK && fflush(stdout) != 0)
        status = FAIL("cannot write the summary: %s", strerror(errno));
    if (status != STATUS_OK && comm.rank == 0)
        fprintf(stderr, "mmd_dist: %s%s\n",
                status == STATUS_STOPPED ? "" : "error: ", error_message());
    MPI_Finalize();
    return (int)status;
}
