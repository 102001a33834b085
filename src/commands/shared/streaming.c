#include "commands/shared/streaming.h"

#include "base/c_locale.h"
#include "base/text.h"
#include "comm/matrix.h"
#include "comm/memory.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

// The work's figures are forecasts. Beside them come the buffers of readers, writers and libraries.
static const double WORK_MARGIN = 1.25, BUFFER_BYTES = 24e6;

// 2G and 2GiB are powers of 1,024, as for schedulers, and 2GB is one of 1,000, as in our messages.
static double parse_size(const char *text) {
    static const char prefixes[] = "KMGT";
    char *unit;
    const double number = strtod(text, &unit);
    unit += strspn(unit, " ");
    const char *prefix = *unit ? strchr(prefixes, toupper((unsigned char)*unit)) : NULL;
    if (!prefix)
        return !*unit || strcasecmp(unit, "B") == 0 ? number : NAN;
    const double base = !unit[1] || strcasecmp(unit + 1, "iB") == 0 ? 1024
                        : strcasecmp(unit + 1, "B") == 0            ? 1000
                                                                    : NAN;
    return number * pow(base, (double)(prefix - prefixes + 1));
}

Status streaming_check(Run *run, const InputArguments *arguments) {
    if (!arguments->memory)
        return STATUS_OK;
    SCOPED_C_LOCALE;
    run->memory_limit = parse_size(arguments->memory);
    if (!(run->memory_limit > 0 && isfinite(run->memory_limit)))
        return REFUSE("--memory needs a size for one rank, such as 800M or 2G, not '%.60s'",
                      arguments->memory);
    return STATUS_OK;
}

static double workload_bytes(const Workload *workload, bool is_streamed) {
    return matrix_bytes(&workload->shapes[0], is_streamed) +
           matrix_bytes(&workload->shapes[1], is_streamed) +
           (is_streamed ? 0 : workload->spooled_bytes) + workload->row_bytes + workload->work_bytes;
}

static double with_margin(const Workload *workload, bool is_streamed) {
    return workload_bytes(workload, is_streamed) + (WORK_MARGIN - 1) * workload->work_bytes +
           BUFFER_BYTES;
}

// The tables have been read once, so what reading them takes is known.
static Status check_limit(const Run *run, const char *given, const Workload *workload) {
    const Comm comm = run->job.comm;
    const double working = memory_held_bytes() + with_margin(workload, true);
    const double reading = run_own_peak_bytes(run) + BUFFER_BYTES / 2;
    const double needed = comm_max(comm, fmax(working, reading));
    if (needed <= run->memory_limit)
        return STATUS_OK;
    const double of_rows = comm_max(comm, workload->row_bytes);
    // A little over, since the next run will not measure quite the same.
    const double enough = ceil(needed / 0x1p20) + 4;
    if (of_rows < needed / 4)
        return REFUSE("--memory %s is too little: even with the tables on disk, a rank needs about "
                      "%s; give --memory %.0fM or more",
                      given, text_bytes(needed).text, enough);
    return REFUSE("--memory %s is too little: even with the tables on disk, a rank needs about %s, "
                  "of which %s is for its rows' results; give --memory %.0fM or more, or use more "
                  "ranks",
                  given, text_bytes(needed).text, text_bytes(of_rows).text, enough);
}

Status streaming_choose(Run *run, const InputArguments *arguments, Workload workload) {
    Job *job = &run->job;
    const Comm comm = job->comm;
    // Its buffer takes address space that the tables must not count on.
    if (workload.uses_blas)
        TRY(comm_agree(comm, memory_reserve_blas()));
    if (arguments->memory)
        TRY(check_limit(run, arguments->memory, &workload));
    // A dry run stops before the work, which may be meant for another machine.
    if (run->dry_run)
        workload.row_bytes = workload.work_bytes = workload.spooled_bytes = 0;
    const double saved = workload_bytes(&workload, false) - workload_bytes(&workload, true);
    if (!arguments->memory && (comm_max(comm, saved) < 1e6 ||
                               memory_check(comm, with_margin(&workload, false), "") == STATUS_OK))
        return STATUS_OK;
    TRY(memory_check(comm, workload_bytes(&workload, true),
                     "even with its tables on disk, the job"));
    TRY(comm_agree(comm, spool_file_open(arguments->scratch, &job->spool_file)));
    if (!arguments->memory)
        job_note(job, "the encoded tables do not fit in memory, so they are streamed from a "
                      "scratch file; the result is the same");
    return STATUS_OK;
}

Status streaming_check_work(const Run *run, const InputArguments *arguments, double work_bytes) {
    return arguments->memory
               ? check_limit(run, arguments->memory, &(Workload){.work_bytes = work_bytes})
               : STATUS_OK;
}

Status streaming_forgo(Job *job, const InputArguments *arguments, const char *instead,
                       Inputs *inputs) {
    if (arguments->memory)
        return REFUSE("--memory streams the tables from disk, which this method cannot do; %s, or "
                      "leave out --memory",
                      instead);
    inputs->way_to_stream = instead;
    return inputs_encode(job, arguments, ENCODE_FOR_KERNEL, inputs);
}
