// One run of one command: its job, its shared options and the summary that it fills.
#pragma once

#include "cli/options.h"
#include "cli/progress.h"
#include "job/job.h"
#include "store/json.h"

typedef struct {
    Job job;
    OptionSet options;
    Progress progress;
    bool help, json, quiet;
    bool summary_explains_failure; // so it is printed although the command fails
    bool dry_run;
    int64_t planned_ranks; // for a dry run
    int64_t seed;
    const char *checkpoint;
    json_t *summary;    // gains "settings", "warnings", "ranks", "seconds" and "phases" at the end
    json_t *provenance; // the command line and the resolved settings, for output files
    json_t *settings, *warnings;
} Session;

// Collective.
Status session_begin(Session *session, int word_count, const char **words);
void session_end(Session *session);

// Collective. Takes the resolved settings, to be recorded in the summary and in output files. With
// --checkpoint, opens it: these settings and `fingerprints` (of the data) must match the saved
// ones. Steals both references; `fingerprints` may be NULL.
Status session_settle(Session *session, json_t *settings, json_t *fingerprints);

// Collective. The fingerprints of two encoded tables, or NULL when no checkpoint needs them.
json_t *session_fingerprints(const Session *session, const RowMatrix *train, const RowMatrix *test);

// Collective. Completes the summary.
void session_finish_summary(Session *session);

// The caller owns the result.
json_t *phases_to_json(const Phase *phases, int count);
