// Whether mpirun, srun or the like started this process.
#pragma once

#include <stdbool.h>

// Call before MPI_Init. Without a launcher the job is one rank, so Open MPI is told not to start a
// daemon or survey the hardware and the networks, which takes longer than many jobs. The user's own
// settings win.
void launcher_detect(void);

// Errs on the side of yes, as in a batch script.
bool launcher_is_present(void);
