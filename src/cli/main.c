#include "base/isa.h"
#include "base/text.h"
#include "cli/options.h"
#include "cli/print/print.h"
#include "cli/process/blas_threads.h"
#include "cli/process/crash_guard.h"
#include "cli/process/launcher.h"
#include "cli/process/stop.h"
#include "cli/process/streams.h"
#include "cli/session.h"
#include "command/path_checks.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

static void print_overview(void) {
    printf("mmd_dist " PROGRAM_PURPOSE
           ".\n\nUsage: [mpirun -n RANKS] mmd_dist COMMAND [OPTIONS]\n\nCommands:\n");
    for (const Subcommand *sub = subcommands; sub->command; sub++)
        printf("  %-9s %s\n", sub->command->name, sub->command->purpose);
    printf("\nSee mmd_dist COMMAND --help, or mmd_dist --version.\n");
}

static void print_help(const Command *command, const OptionSet *options) {
    printf("%s.\n\nUsage: mmd_dist %s %s\n", command->purpose, command->name, command->usage);
    options_print_help(options, stdout);
    printf("\nExample:\n  %s\n", command->example);
}

static Status print_summary(const Subcommand *sub, const Session *session) {
    const Run *run = &session->run;
    if (session->json) {
        SCOPED_JSON *summary = command_summary(sub->command, run, session->result);
        if (!summary)
            return FAIL("out of memory for the summary");
        json_dumpf(summary, stdout, JSON_INDENT(2));
        putchar('\n');
        return STATUS_OK;
    }
    if (run->inputs)
        print_inputs(run->inputs);
    if (run->dry_run)
        print_forecast(run);
    else
        sub->print(run, session->result);
    if (run->verdict.count > 0)
        print_verdict(&run->verdict);
    if (!run->dry_run && !sub->omits_time)
        print_time(run);
    return STATUS_OK;
}

static Status flush_summary(void) {
    if (fflush(stdout) == 0 && !ferror(stdout))
        return STATUS_OK;
    clearerr(stdout);
    return FAIL("cannot write the summary: %s", strerror(errno));
}

// Exit code 1 promises that no result was written, so after a file, a lost summary is a warning.
static Status deliver_summary(const Subcommand *sub, const Session *session, bool has_files) {
    Status status = print_summary(sub, session);
    if (status == STATUS_OK)
        status = flush_summary();
    if (status == STATUS_OK || !has_files)
        return status;
    fprintf(stderr, "mmd_dist: warning: the result is complete, but mmd_dist %s\n",
            error_message());
    return STATUS_OK;
}

static Status run_command(const Subcommand *sub, Comm comm, int count, const char **words) {
    const Command *command = sub->command;
    SCOPED(session_end) Session session = {0};
    Run *run = &session.run;
    OptionSet *options = &session.options;
    TRY(comm_agree(comm, session_create(command, comm, &session)));
    TRY(comm_agree(comm, options_parse(options, count, words)));
    if (session.help) {
        if (comm.rank == 0)
            print_help(command, options);
        return STATUS_OK;
    }
    TRY(options_check_required(options, command->name));
    TRY(comm_agree(comm, isa_check_environment()));
    TRY(launcher_check_ranks(comm.size));
    TRY(session_begin(&session, count, words));
    TRY(check_output_paths(comm, options));
    const bool writes_files = !run->dry_run && names_result_file(options);
    if (writes_files)
        signal(SIGPIPE, SIG_IGN);
    if (run->checkpoint)
        stop_set_mode(STOP_WITH_NOTHING_TO_SAVE, comm.rank);
    Status status = command_compute(command, run, session.arguments, session.result);
    if (status == STATUS_OK && !run->dry_run)
        status = command_write(command, run, session.arguments, session.result);
    stop_set_mode(STOP_AT_NEXT_STEP, comm.rank);
    progress_clear(&session.progress);
    if (status != STATUS_OK && !run->explains_failure)
        return status;
    run_finish(run);
    if (comm.rank == 0)
        TRY(deliver_summary(sub, &session, writes_files && status == STATUS_OK));
    return status == STATUS_OK ? run_require_verdict(run) : status;
}

static bool is_one_of(const char *word, const char *a, const char *b) {
    return strcmp(word, a) == 0 || strcmp(word, b) == 0;
}

static Status dispatch(Comm comm, int count, const char **words) {
    const char *help_words[] = {count > 1 ? words[1] : NULL, "--help", NULL};
    if (count > 1 && strcmp(words[0], "help") == 0) {
        words = help_words;
        count = 2;
    }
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
    for (const Subcommand *sub = subcommands; sub->command; sub++) {
        if (strcmp(words[0], sub->command->name) == 0)
            return run_command(sub, comm, count, words);
        suggestion_offer(&suggestion, sub->command->name);
    }
    if (suggestion.nearest)
        return REFUSE("there is no command '%s'; did you mean %s?", words[0], suggestion.nearest);
    return REFUSE("there is no command '%s'; see mmd_dist --help", words[0]);
}

int main(int argc, char **argv) {
    streams_hold_closed_places();
    blas_use_one_thread();
    // A file-size limit then fails one write, with a message, rather than killing the rank.
    signal(SIGXFSZ, SIG_IGN);
    // It would overrule our choice of no locks, which many cluster file systems lack.
    unsetenv("HDF5_USE_FILE_LOCKING");
    stop_listen();
    launcher_detect();
    launcher_require_room();
    MPI_Init(&argc, &argv);
    h5_silence();
    const Comm comm = comm_wrap(MPI_COMM_WORLD);
    crash_guard_install(comm.rank);
    Status status = dispatch(comm, argc - 1, (const char **)argv + 1);
    if (status == STATUS_OK)
        status = flush_summary();
    if (status != STATUS_OK && comm.rank == 0)
        fprintf(stderr, "mmd_dist: %s%s\n",
                status == STATUS_STOPPED || status == STATUS_BAD_VERDICT ? "" : "error: ",
                error_message());
    MPI_Finalize();
    return (int)status;
}
