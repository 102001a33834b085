#include "job/job.h"

#include "base/clock.h"
#include "kernel/kernel.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static Phase *find_or_add_phase(Job *job, const char *name) {
    for (int i = 0; i < job->phase_count; i++)
        if (strcmp(job->phases[i].name, name) == 0)
            return &job->phases[i];
    if (job->phase_count < JOB_MAX_PHASES)
        job->phases[job->phase_count++] = (Phase){.name = name};
    return &job->phases[job->phase_count - 1];
}

void job_phase(Job *job, const char *name) {
    const Phase now = {name, clock_seconds(), comm_traffic(), kernel_pairs_counted()},
                *start = &job->at_phase_start;
    if (job->current) {
        job->current->seconds += now.seconds - start->seconds;
        job->current->traffic.messages += now.traffic.messages - start->traffic.messages;
        job->current->kernel_pairs += now.kernel_pairs - start->kernel_pairs;
        job->current->traffic.bytes += now.traffic.bytes - start->traffic.bytes;
    }
    job->at_phase_start = now;
    job->current = name ? find_or_add_phase(job, name) : NULL;
    job_begin_state(job, 1);
}

// A job that encodes its tables twice would otherwise say everything about them twice.
__attribute__((format(printf, 3, 0))) static void tell(const Listener *listener, bool is_grave,
                                                       const char *format, va_list arguments) {
    char message[ERROR_MESSAGE_SIZE];
    vsnprintf(message, sizeof message, format, arguments);
    SCOPED_JSON *text = json_text(message);
    for (size_t i = 0; i < json_array_size(listener->warnings); i++)
        if (json_equal(text, json_array_get(listener->warnings, i)))
            return;
    json_array_append(listener->warnings, text);
    if (is_grave)
        json_array_append(listener->grave_warnings, text);
    if (listener->warning)
        listener->warning(listener->context, message);
}

void job_warn(const Job *job, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    tell(&job->listener, true, format, arguments);
    va_end(arguments);
}

void job_note(const Job *job, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    tell(&job->listener, false, format, arguments);
    va_end(arguments);
}

Status warning_scope_begin(Job *job, WarningScope *scope) {
    Listener *listener = &job->listener;
    *scope = (WarningScope){job, *listener};
    listener->warning = NULL;
    listener->warnings = json_array();
    listener->grave_warnings = json_array();
    return listener->warnings && listener->grave_warnings ? STATUS_OK : FAIL("out of memory");
}

void warning_scope_end(WarningScope *scope) {
    if (!scope->job)
        return;
    json_decref(scope->job->listener.warnings);
    json_decref(scope->job->listener.grave_warnings);
    scope->job->listener = scope->outer;
}

static bool listener_asks_to_stop(const Job *job, double fraction) {
    const char *phase = job->current ? job->current->name : "working";
    return job->listener.progress && job->listener.progress(job->listener.context, phase, fraction);
}

void job_progress(const Job *job, double fraction) {
    listener_asks_to_stop(job, fraction);
}

Status job_poll(const Job *job, double fraction) {
    if (!listener_asks_to_stop(job, fraction) || !(fraction > 0) || job->checkpoint.path)
        return STATUS_OK;
    error_format("stopped on request");
    return STATUS_STOPPED;
}

Status job_spool_status(const Job *job) {
    return job->spool_file ? comm_agree(job->comm, spool_file_status(job->spool_file)) : STATUS_OK;
}

Status job_step(Job *job, double fraction) {
    enum { SAVE = 1, STOP = 2, LOST_ROWS = 4 };
    job_begin_state(job, job->checkpoint.state_version);
    const bool has_checkpoint = job->checkpoint.path != NULL;
    int wishes = listener_asks_to_stop(job, fraction) ? STOP : 0;
    if (has_checkpoint && clock_seconds() - job->last_save >= job->seconds_between_saves)
        wishes |= SAVE;
    if (spool_file_status(job->spool_file) != STATUS_OK)
        wishes |= LOST_ROWS;
    comm_reduce_all(job->comm, &wishes, 1, MPI_INT, MPI_BOR);
    if (wishes & LOST_ROWS)
        return job_spool_status(job);
    if (wishes && has_checkpoint) {
        TRY(checkpoint_save(job->comm, &job->checkpoint));
        job->last_save = clock_seconds();
    }
    if (!(wishes & STOP))
        return STATUS_OK;
    if (has_checkpoint)
        error_format("stopped at the checkpoint %s; the same command continues",
                     job->checkpoint.path);
    else
        error_format("stopped on request");
    return STATUS_STOPPED;
}

void job_begin_state(Job *job, int version) {
    arena_release(&job->checkpoint.fresh_values);
    job->checkpoint.state_start = job->checkpoint.array_count;
    job->checkpoint.state_version = version;
}

static Status keep(Job *job, const char *name, ArrayShape shape, bool by_rows, void *values) {
    KeptArray array = {.shape = shape, .by_rows = by_rows, .values = values};
    snprintf(array.name, sizeof array.name, "%s", name);
    const bool was_resuming = job->checkpoint.is_resuming;
    TRY(checkpoint_keep(job->comm, &job->checkpoint, array));
    if (was_resuming && !job->checkpoint.is_resuming)
        job_note(job,
                 "another release wrote the checkpoint %s, and its %s no longer fits, so the work "
                 "is done again from that phase on",
                 job->checkpoint.path, name);
    return STATUS_OK;
}

Status job_keep(Job *job, const char *name, ValueType type, int64_t count, void *values) {
    return keep(job, name, (ArrayShape){.type = type, .rank = 1, .sizes = {count}}, false, values);
}

Status job_check_state(const Job *job, const char *name, bool is_sound) {
    if (!job->checkpoint.path || !comm_any(job->comm, !is_sound))
        return STATUS_OK;
    return checkpoint_refuse_damaged(&job->checkpoint, name);
}

Status job_keep_cursor(Job *job, const char *name, int64_t max, int64_t *cursor) {
    TRY(job_keep(job, name, VALUE_INT64, 1, cursor));
    return job_check_state(job, name, cursor_is_sound(*cursor, max));
}

Status job_keep_count(Job *job, const char *name, int64_t *count) {
    return job_keep_cursor(job, name, JOB_MAX_COUNT, count);
}

Status job_keep_rows(Job *job, const char *name, ValueType type, int64_t total, int64_t width,
                     void *values) {
    return keep(job, name, (ArrayShape){.type = type, .rank = 2, .sizes = {total, width}}, true,
                values);
}

StateScope state_scope_begin(Job *job) {
    const StateScope scope = {job, job->checkpoint.array_count, job->checkpoint.state_version};
    job_begin_state(job, scope.version);
    return scope;
}

void state_scope_end(StateScope *scope) {
    scope->job->checkpoint.array_count = scope->array_count;
    job_begin_state(scope->job, scope->version);
}
