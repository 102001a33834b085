// Whether a job holds its encoded tables in memory, or streams them from a scratch file. Functions
// are collective.
#pragma once

#include "commands/shared/run.h"

// What a job that can stream has yet to allocate, on one of the planned ranks.
typedef struct Workload {
    RowMatrix shapes[2];  // from encoder_shape; the second may be zeroed
    double row_bytes;     // arrays with an entry for each row, which stay in memory
    double work_bytes;    // what does not grow with the rows, roughly
    double spooled_bytes; // arrays beside the matrices that go to the scratch file with them
    bool uses_blas;
} Workload;

// Local. Refuses a --memory that is no size, before anything is read.
Status streaming_check(Run *run, const InputArguments *arguments);

// Once the encoder is fitted. Gives the job a spool file if --memory asks for one or the tables do
// not fit, and refuses a job that would not fit even so.
Status streaming_choose(Run *run, const InputArguments *arguments, Workload workload);

// Later, for work that could not be sized then: refuses it if it would pass --memory.
Status streaming_check_work(const Run *run, const InputArguments *arguments, double work_bytes);

// In place of streaming_choose, inputs_encode for a method that cannot stream. `instead` says what
// would: "give --landmarks 512".
Status streaming_forgo(Job *job, const InputArguments *arguments, const char *instead,
                       Inputs *inputs);
