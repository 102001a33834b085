#include "cli/session.h"

#include "cli/process/stop.h"

#include <stdlib.h>
#include <string.h>

static const Option general_options[] = {
    {"json", OPTION_FLAG, offsetof(Session, json), .help = "Print the summary as one JSON object"},
    {"quiet", OPTION_FLAG, offsetof(Session, quiet), .help = "Show no progress"},
    {"help", OPTION_FLAG, offsetof(Session, help), .help = "Show this help"},
    {0}};

Status session_create(const Command *command, Comm comm, Session *session) {
    *session = (Session){.command = command, .run = run_create(comm)};
    OptionSet *options = &session->options;
    session->arguments = arena_alloc(&options->arena, 1, command->arguments_size);
    session->result = arena_alloc(&options->arena, 1, command->result_size);
    TRY(arena_status(&options->arena));
    if (command->set_defaults)
        command->set_defaults(session->arguments);
    command_bind_options(command, &session->run, session->arguments, options);
    options_bind(options, (OptionGroup){.title = "General", .options = general_options}, session);
    return STATUS_OK;
}

static bool on_progress(void *context, const char *phase, double fraction) {
    Session *session = context;
    if (session->run.job.comm.rank == 0 && !session->quiet)
        progress_show(&session->progress, phase, fraction);
    return stop_was_requested();
}

static void on_warning(void *context, const char *message) {
    Session *session = context;
    if (session->run.job.comm.rank != 0)
        return;
    progress_clear(&session->progress);
    fprintf(stderr, "mmd_dist: warning: %s\n", message);
}

static void on_checkpoint_open(void *context, bool is_resuming) {
    Session *session = context;
    const int rank = session->run.job.comm.rank;
    stop_set_mode(STOP_AT_NEXT_STEP, rank);
    if (is_resuming && rank == 0 && !session->quiet) {
        progress_clear(&session->progress);
        fprintf(stderr, "mmd_dist: resuming from %s\n", session->run.checkpoint);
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

Status session_begin(Session *session, int word_count, const char **words) {
    Run *run = &session->run;
    const Listener listener = {.progress = on_progress, .warning = on_warning, .context = session};
    session->progress = progress_start(run->job.comm.size);
    run->on_checkpoint_open = on_checkpoint_open;
    if (!run->checkpoint)
        stop_set_mode(STOP_BY_DYING, run->job.comm.rank);
    char *line = command_line(word_count, words);
    Status status = comm_agree(run->job.comm, line ? STATUS_OK : FAIL("out of memory at start-up"));
    if (status == STATUS_OK)
        status = run_begin(run, listener, line);
    free(line);
    return status;
}

void session_end(Session *session) {
    if (session->result && session->command->release)
        session->command->release(session->result);
    run_release(&session->run);
    arena_release(&session->options.arena);
}
