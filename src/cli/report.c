#include "cli/report.h"

#include "report/table_pages.h"
#include "store/output.h"

#include <stdlib.h>

const Option report_options[] = {
    {"report", OPTION_OUTPUT, 0, "FILE.html", "A self-contained page with a verdict and plots"},
    {0}};

// The page leaves out times and ranks, so that it is the same however the job was run.
static Status draw_into(const Session *session, Reporter reporter, Output *output) {
    SCOPED_JSON *summary =
        json_pack("{s:O, s:O, s:O}", "settings", session->settings, "warnings", session->warnings,
                  "command_line", json_object_get(session->provenance, "command_line"));
    char *text = NULL;
    size_t size = 0;
    FILE *out =
        json_object_update(summary, session->summary) == 0 ? open_memstream(&text, &size) : NULL;
    bool is_whole = out;
    if (out) {
        reporter.draw(out, summary, reporter.context);
        is_whole = !ferror(out);
        is_whole &= fclose(out) == 0 && text;
    }
    if (is_whole)
        output_write_at(output, 0, text, (int64_t)size);
    free(text);
    return is_whole ? STATUS_OK : FAIL("out of memory");
}

static Status make_page(Session *session, const char *path, Reporter reporter) {
    const Comm comm = session->job.comm;
    SCOPED(output_discard) Output output = {0};
    TRY(reporter.gather(session, reporter.context));
    TRY(output_begin(comm, path, &output));
    TRY(comm_agree(comm, comm.rank == 0 ? draw_into(session, reporter, &output) : STATUS_OK));
    return output_commit(&output);
}

void report_write(Session *session, const char *path, Reporter reporter) {
    if (!path)
        return;
    job_phase(&session->job, "report");
    const bool is_written = make_page(session, path, reporter) == STATUS_OK;
    if (!is_written)
        job_warn(&session->job, "the result is complete, but the report was not written: %s",
                 error_message());
    json_object_set_new(session->summary, "report", json_text(is_written ? path : NULL));
}

typedef struct {
    ComparedTables tables;
    Distributions distributions;
    WeightHistogram weights;
} Comparison;

static Status gather_comparison(Session *session, void *context) {
    Comparison *comparison = context;
    const Comm comm = session->job.comm;
    const Inputs *inputs = comparison->tables.inputs;
    const double *weights = comparison->tables.weights;
    const EncodedPair pair = {&inputs->encoder, &inputs->train_rows, &inputs->test_rows,
                              comparison->tables.centre, session->seed};
    if (weights)
        comparison->weights = weights_count(comm, weights, pair.train->rows.count);
    return distributions_count(comm, &pair, json_object_get(session->summary, "columns"),
                               (WeightedRows){weights ? pair.train : NULL, weights},
                               &comparison->distributions);
}

static void draw_kmm(FILE *out, const json_t *summary, const void *context) {
    const Comparison *comparison = context;
    page_of_kmm(out, summary, &comparison->weights, &comparison->distributions);
}

static void draw_mmd(FILE *out, const json_t *summary, const void *context) {
    page_of_mmd(out, summary, &((const Comparison *)context)->distributions);
}

void report_kmm(Session *session, const char *path, ComparedTables tables) {
    report_write(session, path, (Reporter){gather_comparison, draw_kmm, &(Comparison){tables}});
}

void report_mmd(Session *session, const char *path, ComparedTables tables) {
    report_write(session, path, (Reporter){gather_comparison, draw_mmd, &(Comparison){tables}});
}
