// Whether mpirun, srun or the like started this process.
#pragma once

#include "base/error.h"

#include <stdbool.h>

// Call before MPI_Init. Without a launcher the job is one rank, so Open MPI is told not to start a
// daemon or survey the hardware and the networks, which takes longer than many jobs. The user's own
// settings win.
void launcher_detect(void);

// Call next. Exits with a message if MPI_Init, which cannot fail cleanly, would run out of memory.
void launcher_require_room(void);

// The processes that a launcher or --jobs started together with this one, or 1. It needs no MPI.
long launcher_task_count(void);

// Refuses a job of one rank that a launcher started as one of several.
Status launcher_check_ranks(int ranks);

// Errs on the side of yes, as in a batch script.
bool launcher_is_present(void);
