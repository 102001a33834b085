// Running a program as several ranks on this machine, for --jobs. A build has one of two launchers:
// site.c for the MPI that it was built against, or bundled/ for the one that a wheel carries.
#pragma once

#include "base/error.h"

// Every rank has this variable, with the count of all. The bundled launcher also gives each its own
// number.
#define JOBS_VARIABLE "MMD_DIST_JOBS"
#define RANK_VARIABLE "MMD_DIST_RANK"

enum { MOST_JOBS = 1024 };

// From a number or "all".
Status launch_parse_jobs(const char *text, int *jobs);

// Call it before MPI_Init. `words` end in NULL. Unless the ranks cannot be started, this process
// ends as they do.
Status launch_ranks(int jobs, char *const *words);
