#include "cli/session.h"

#include "base/clock.h"
#include "cli/process/stop.h"
#include "comm/memory.h"
#include "comm/rows.h"

#include <stdlib.h>
#include <string.h>

static bool on_progress(void *context, const char *phase, double fraction) {
    Session *session = context;
    if (session->job.comm.rank == 0 && !session->quiet)
        progress_show(&session->progress, phase, fraction);
    return stop_was_requested();
}

static void on_warning(void *context, const char *message) {
    Session *session = context;
    if (session->job.comm.rank != 0)
        return;
    progress_clear(&session->progress);
    fprintf(stderr, "mmd_dist: warning: %s\n", message);
    json_array_append_new(session->warnings, json_text(message));
}

// Quoted so that a shell would read the same words back.
static json_t *command_line(int word_count, const char **words) {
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
    json_t *line = fclose(stream) == 0 ? json_text(text) : NULL;
    free(text);
    return line;
}

Status session_begin(Session *session, int word_count, const char **words) {
    session->job.listener = (Listener){on_progress, on_warning, session};
    session->job.last_save = clock_seconds();
    session->progress = progress_start(session->job.comm.size);
    if (session->planned_ranks > 0 && !session->dry_run)
        return REFUSE("--for-ranks needs --dry-run; mpirun -n sets the ranks of a real job");
    if (!session->checkpoint && options_given(&session->options, "checkpoint-interval"))
        return REFUSE("--checkpoint-interval needs --checkpoint FILE, the place to save");
    if (session->planned_ranks == 0)
        session->planned_ranks = session->job.comm.size;
    session->summary = json_object();
    session->warnings = json_array();
    session->provenance = json_pack("{s:o}", "command_line", command_line(word_count, words));
    if (!session->checkpoint)
        stop_set_mode(STOP_BY_DYING, session->job.comm.rank);
    const bool is_whole = session->summary && session->warnings && session->provenance;
    return comm_agree(session->job.comm, is_whole ? STATUS_OK : FAIL("out of memory at start-up"));
}

void session_end(Session *session) {
    checkpoint_close(&session->job.checkpoint);
    json_release(&session->summary);
    json_release(&session->provenance);
    json_release(&session->settings);
    json_release(&session->warnings);
    arena_release(&session->options.arena);
}

Status session_settle(Session *session, json_t *settings, json_t *fingerprints) {
    Job *job = &session->job;
    SCOPED_JSON *identity = fingerprints ? fingerprints : json_object();
    session->settings = settings;
    const bool is_whole = json_object_update(session->provenance, settings) == 0 &&
                          json_object_update(identity, settings) == 0;
    TRY(comm_agree(job->comm, is_whole ? STATUS_OK : FAIL("out of memory for the settings")));
    if (!session->checkpoint)
        return STATUS_OK;
    stop_set_mode(STOP_AT_NEXT_STEP, job->comm.rank);
    TRY(checkpoint_open(job->comm, session->checkpoint, identity, session->provenance,
                        &job->checkpoint));
    const bool is_resuming = checkpoint_is_resuming(&job->checkpoint);
    json_object_set_new(session->summary, "resumed", json_boolean(is_resuming));
    if (is_resuming && job->comm.rank == 0 && !session->quiet) {
        progress_clear(&session->progress);
        fprintf(stderr, "mmd_dist: resuming from %s\n", session->checkpoint);
    }
    return STATUS_OK;
}

json_t *session_fingerprints(const Session *session, const RowMatrix *train,
                             const RowMatrix *test) {
    if (!session->checkpoint)
        return NULL;
    const uint64_t of_train = rows_fingerprint(session->job.comm, row_source_of(train));
    const uint64_t of_test = rows_fingerprint(session->job.comm, row_source_of(test));
    return json_pack("{s:o, s:o}", "training data", json_hex(of_train), "test data",
                     json_hex(of_test));
}

json_t *phases_to_json(const Phase *phases, int count) {
    json_t *object = json_object();
    for (const Phase *phase = phases; phase < phases + count; phase++)
        json_object_set_new(object, phase->name,
                            json_pack("{s:f, s:f, s:I, s:I}", "seconds", phase->seconds,
                                      "kernel_pairs", phase->kernel_pairs, "messages",
                                      (json_int_t)phase->traffic.messages, "bytes",
                                      (json_int_t)phase->traffic.bytes));
    return object;
}

void session_finish_summary(Session *session) {
    Job *job = &session->job;
    job_phase(job, NULL);
    json_t *summary = session->summary;
    if (session->settings)
        json_object_set(summary, "settings", session->settings);
    json_object_set(summary, "warnings", session->warnings);
    json_object_set_new(summary, "ranks", json_integer(job->comm.size));
    json_object_set_new(summary, "peak_bytes_per_rank",
                        json_integer((json_int_t)comm_max(job->comm, memory_peak_bytes())));
    json_object_set_new(summary, "seconds", json_real(clock_seconds() - session->progress.start));
    json_object_set_new(summary, "phases", phases_to_json(job->phases, job->phase_count));
}
