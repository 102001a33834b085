// What long work runs in: its ranks, its listener, its clock and its checkpoint.
//
// A resumable loop keeps its cursor and its sums, and steps between units:
//
//     SCOPED_STATE(state, job);
//     int64_t next = 0;
//     TRY(job_keep_cursor(job, "means/next", units, &next));
//     TRY(job_keep_rows(job, "means/sums", VALUE_DOUBLE, n, 1, sums));
//     while (next < units) {
//         add_unit(next++, sums);
//         TRY(job_step(job, (double)next / (double)units));
//     }
//
// State that a later phase needs is kept by the function that runs both phases.
//
// The arrays that are kept with no job_phase, SCOPED_STATE or job_step between them are one state.
// If one was saved with another shape or version, all of them start fresh, and so does every later
// state. So keep all of a state before acting on any of it.
#pragma once

#include "comm/spool.h"
#include "job/checkpoint.h"

// Any function may be NULL.
typedef struct {
    // Called between units of work, with the share of the phase that is done. True asks to stop.
    bool (*progress)(void *context, const char *phase, double fraction);
    void (*warning)(void *context, const char *message);
    void *context;
    // Borrowed lists, or NULL: of the warnings so far, and of those among them that are not notes.
    json_t *warnings, *grave_warnings;
} Listener;

enum { JOB_MAX_PHASES = 24 };

typedef struct {
    const char *name;
    double seconds;
    Traffic traffic;
    double kernel_pairs;
} Phase;

// Start with {.comm = comm}.
typedef struct {
    Comm comm;
    Listener listener;
    Checkpoint checkpoint;
    SpoolFile *spool_file; // where tables are encoded to if the job streams them; otherwise NULL
    double seconds_between_saves, last_save;
    Phase phases[JOB_MAX_PHASES];
    int phase_count;
    Phase *current, at_phase_start;
} Job;

// Local. Ends the current phase and starts the named one, a string literal; NULL starts none.
// A phase that is entered again adds to its time.
void job_phase(Job *job, const char *name);

// Local. Rank 0's warnings are the ones shown, so warn about what all ranks know.
void job_warn(const Job *job, const char *format, ...) PRINTF_LIKE(2);

// Local. A warning that calls for no action, or whose matter the verdict has a check for. It does
// not lower the grade.
void job_note(const Job *job, const char *format, ...) PRINTF_LIKE(2);

// Local. Until the scope ends, the job's warnings go to new lists in its listener, and nobody is
// told. Declare as `SCOPED(warning_scope_end) WarningScope scope = {0};`.
typedef struct {
    Job *job;
    Listener outer;
} WarningScope;

Status warning_scope_begin(Job *job, WarningScope *scope);
void warning_scope_end(WarningScope *scope);

// Local. Reports progress where the job cannot stop.
void job_progress(const Job *job, double fraction);

// Local. Reports progress within a pass that keeps no state. Returns STATUS_STOPPED, for the caller
// to agree on, if the listener asks to stop once the pass is under way. A job with a checkpoint
// goes on to its next step.
Status job_poll(const Job *job, double fraction);

// Collective. Reports progress at a point where the kept state is consistent. Saves it when that
// is due, and returns STATUS_STOPPED when any rank's listener asks to stop.
Status job_step(Job *job, double fraction);

// Collective. Fails if any rank has lost rows that it streams, so that nothing computed since is
// kept. job_step does it too.
Status job_spool_status(const Job *job);

// Local. Begins a state, and sets the version of what is kept until the phase or the scope ends. A
// phase starts at version 1. Raise it when saved values change their meaning but not their shape.
void job_begin_state(Job *job, int version);

// Collective; see checkpoint_keep. These values are the same on all ranks...
Status job_keep(Job *job, const char *name, ValueType type, int64_t count, void *values);
// (a cursor, which is refused unless it is from 0 to `max`; a count, which indexes nothing)
Status job_keep_cursor(Job *job, const char *name, int64_t max, int64_t *cursor);
Status job_keep_count(Job *job, const char *name, int64_t *count);
// (a struct, whose fields all have this type of eight bytes)
#define JOB_KEEP_STRUCT(job, name, type, pointer)                                                  \
    job_keep(job, name, type, sizeof *(pointer) / 8, pointer)
// ...and these are this rank's rows of a total × width array.
Status job_keep_rows(Job *job, const char *name, ValueType type, int64_t total, int64_t width,
                     void *values);

// Collective. Refuses the checkpoint unless the state of this name is sound on all ranks. Old files
// have no checksums, so whatever serves as an index or ends a loop must pass through here.
Status job_check_state(const Job *job, const char *name, bool is_sound);

static inline bool cursor_is_sound(int64_t cursor, int64_t max) {
    return cursor >= 0 && cursor <= max;
}

// No job counts so far, and adding to it cannot overflow.
#define JOB_MAX_COUNT ((int64_t)1 << 53)

// Arrays that are kept after SCOPED_STATE are forgotten when its scope ends.
typedef struct {
    Job *job;
    int array_count, version;
} StateScope;

StateScope state_scope_begin(Job *job);
void state_scope_end(StateScope *scope);
#define SCOPED_STATE(name, job)                                                                    \
    SCOPED(state_scope_end)                                                                        \
    __attribute__((unused)) StateScope name = state_scope_begin(job)
