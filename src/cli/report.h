// --report FILE.html. A page is made after the command's result is safe, so a failure to make it is
// only a warning. The functions are collective, and do nothing when `path` is NULL.
#pragma once

#include "cli/session.h"
#include "run/inputs.h"

// Bound at the offset of a `const char *`.
extern const Option report_options[];

// The tables as kmm and mmd hold them; see column_shifts_add.
typedef struct {
    const Inputs *inputs;
    const float *centre;
    const double *weights;
} ComparedTables;

void report_kmm(Session *session, const char *path, ComparedTables tables);
void report_mmd(Session *session, const char *path, ComparedTables tables);

// How a command makes its page.
typedef struct {
    Status (*gather)(Session *session, void *context);                   // collective
    void (*draw)(FILE *out, const json_t *summary, const void *context); // on rank 0
    void *context;
} Reporter;

// Sets the summary's "report" to the path, or to null when the page could not be written.
void report_write(Session *session, const char *path, Reporter reporter);
