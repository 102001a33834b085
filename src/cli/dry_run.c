#include "cli/dry_run.h"

#include "base/text.h"
#include "cli/print/print.h"

#include <string.h>

// MPI, HDF5, OpenBLAS's buffers and our own code.
static const double PROGRAM_BYTES = 40e6;

Status dry_run_report(Session *session, double table_bytes, double more_bytes, const Phase *phases,
                      int phase_count) {
    double seconds = 0;
    for (int i = 0; i < phase_count; i++)
        seconds += phases[i].seconds;
    json_t *facts = json_pack("{s:b, s:{s:I, s:f, s:f, s:o}}", "dry_run", 1, "estimate", "ranks",
                              (json_int_t)session->planned_ranks, "bytes_per_rank",
                              PROGRAM_BYTES + table_bytes + more_bytes, "seconds", seconds,
                              "phases", phases_to_json(phases, phase_count));
    return comm_agree(session->job.comm, json_object_update_new(session->summary, facts) == 0
                                             ? STATUS_OK
                                             : FAIL("out of memory for the summary"));
}

void dry_run_print(const json_t *summary) {
    print_inputs(summary);
    printf("\nPlan:\n");
    const char *name;
    json_t *value;
    json_object_foreach(json_object_get(summary, "settings"), name, value) {
        const bool is_unset = json_integer_value(value) == 0 &&
                              (strcmp(name, "max_steps") == 0 || strcmp(name, "landmarks") == 0);
        if (is_unset || json_is_null(value) ||
            (json_is_array(value) && json_array_size(value) == 0))
            continue;
        printf("  %-22s ", name);
        if (json_is_string(value))
            fputs(json_string_value(value), stdout);
        else
            json_dumpf(value, stdout, JSON_ENCODE_ANY | JSON_REAL_PRECISION(6));
        putchar('\n');
    }
    const json_t *estimate = json_object_get(summary, "estimate");
    const int ranks = (int)json_number_at(estimate, "ranks");
    printf("\nEstimate for %d rank%s, once the tables are read: %s, and %s a rank\n", ranks,
           ranks == 1 ? "" : "s", text_duration(json_number_at(estimate, "seconds")).text,
           text_bytes(json_number_at(estimate, "bytes_per_rank")).text);
    print_phases(json_object_get(estimate, "phases"));
    printf("\nThis was a dry run: nothing was written.\n");
}
