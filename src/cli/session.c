#include "cli/session.h"

#include "base/isa.h"
#include "cli/jobs.h"
#include "cli/options.h"
#include "cli/process/launcher.h"
#include "cli/process/stop.h"
#include "cli/progress.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    Runner runner;
    ProgramOptions asked;
    Progress progress;
} Session;

static bool on_progress(void *context, const char *phase, double fraction) {
    Session *session = context;
    if (session->runner.run.job.comm.rank == 0 && !session->asked.quiet)
        progress_show(&session->progress, phase, fraction);
    return stop_was_requested();
}

static void on_warning(void *context, const char *message) {
    Session *session = context;
    if (session->runner.run.job.comm.rank != 0)
        return;
    progress_clear(&session->progress);
    fprintf(stderr, "mmd_dist: warning: %s\n", message);
}

static void on_checkpoint_open(void *context, bool is_resuming) {
    Session *session = context;
    const int rank = session->runner.run.job.comm.rank;
    stop_set_mode(STOP_AT_NEXT_STEP, rank);
    if (is_resuming && rank == 0 && !session->asked.quiet) {
        progress_clear(&session->progress);
        fprintf(stderr, "mmd_dist: resuming from %s\n", session->runner.run.checkpoint);
    }
}

// Quoted so that a shell would read the same words back. The caller frees it.
static char *command_line(int word_count, const char **words) {
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
                                "0123456789-_./:,=+";
    char *text = NULL;
    size_t size = 0;
    FILE *stream = open_memstream(&text, &size);
    if (!stream)
        return NULL;
    fputs("mmd_dist", stream);
    for (int i = 0; i < word_count; i++) {
        const bool is_plain = words[i][0] && words[i][strspn(words[i], plain)] == '\0';
        fputs(is_plain ? " " : " '", stream);
        for (const char *at = words[i]; *at; at++)
            *at == '\'' ? fputs("'\\''", stream) : fputc(*at, stream);
        fputs(is_plain ? "" : "'", stream);
    }
    if (fclose(stream) == 0)
        return text;
    free(text);
    return NULL;
}

Status flush_summary(void) {
    if (fflush(stdout) == 0 && !ferror(stdout))
        return STATUS_OK;
    clearerr(stdout);
    return FAIL("cannot write the summary: %s", strerror(errno));
}

static Status print_summary(const Session *session) {
    if (!session->asked.json) {
        summary_print(&session->runner);
        return flush_summary();
    }
    SCOPED_JSON *summary = summary_to_json(&session->runner);
    if (!summary)
        return FAIL("out of memory for the summary");
    json_dumpf(summary, stdout, JSON_INDENT(2));
    putchar('\n');
    return flush_summary();
}

static bool writes_files(const Runner *runner) {
    return !runner->run.dry_run && !runner->run.explains_failure &&
           names_result_file(&runner->options);
}

static void end_work(Session *session) {
    stop_set_mode(STOP_AT_NEXT_STEP, session->runner.run.job.comm.rank);
    progress_clear(&session->progress);
}

// Exit code 1 promises that no result was written, so after a file, a lost summary is a warning.
static Status deliver(void *context) {
    Session *session = context;
    end_work(session);
    const Status status =
        session->runner.run.job.comm.rank == 0 ? print_summary(session) : STATUS_OK;
    if (status == STATUS_OK || !writes_files(&session->runner))
        return status;
    fprintf(stderr, "mmd_dist: warning: the result is complete, but mmd_dist %s\n",
            error_message());
    return STATUS_OK;
}

static Status run_parsed(Session *session, int word_count, const char **words) {
    Run *run = &session->runner.run;
    const Comm comm = run->job.comm;
    const Listener listener = {.progress = on_progress, .warning = on_warning, .context = session};
    session->progress = progress_start(comm.size);
    run->on_checkpoint_open = on_checkpoint_open;
    stop_set_mode(run->checkpoint ? STOP_WITH_NOTHING_TO_SAVE : STOP_BY_DYING, comm.rank);
    if (writes_files(&session->runner))
        signal(SIGPIPE, SIG_IGN);
    char *line = command_line(word_count, words);
    Status status = comm_agree(comm, line ? STATUS_OK : FAIL("out of memory at start-up"));
    if (status == STATUS_OK)
        status = runner_run(&session->runner, listener, line, deliver);
    free(line);
    end_work(session);
    return status;
}

static void session_end(Session *session) {
    runner_release(&session->runner);
}

Status session_run(const Command *command, Comm comm, int count, const char **words) {
    SCOPED(session_end) Session session = {0};
    OptionSet *options = &session.runner.options;
    TRY(comm_agree(comm, options_create(command, comm, &session.asked, &session.runner)));
    TRY(comm_agree(comm, options_parse(options, count, words)));
    if (session.asked.help) {
        if (comm.rank == 0)
            options_print_help(command, options);
        return STATUS_OK;
    }
    TRY(options_check_required(options, command->name));
    TRY(comm_agree(comm, isa_check_environment()));
    TRY(launcher_check_ranks(comm.size));
    TRY(comm_agree(comm, jobs_check(session.asked.jobs, comm.size)));
    return run_parsed(&session, count, words);
}
