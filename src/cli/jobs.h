// --jobs: the program starts itself again, as several ranks on this machine.
#pragma once

#include "base/error.h"

// Call it before MPI_Init. It returns only if this process is to do the work, or on a failure.
Status jobs_start(int count, char **words);

// Refuses a value that is no count, or that the job's own ranks contradict.
Status jobs_check(const char *text, int ranks);
