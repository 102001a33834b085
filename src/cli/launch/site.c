// Ranks from the mpirun on the path, kept to this machine.
#include "cli/launch/launch.h"

#include "base/arena.h"
#include "base/numbers.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// Those of Open MPI 4 and 5. Ranks are not bound, or jobs side by side would take the same cores.
static const char *const settings[][2] = {
    {"OMPI_ALLOW_RUN_AS_ROOT", "1"},
    {"OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1"},
    {"OMPI_MCA_hwloc_base_binding_policy", "none"},
    {"PRTE_MCA_hwloc_default_binding_policy", "none"},
    {"OMPI_MCA_mpi_yield_when_idle", "1"},
    {"OMPI_MCA_orte_execute_quiet", "1"},
    {"PRTE_MCA_prte_execute_quiet", "1"},
    {"OMPI_MCA_odls_base_sigkill_timeout", "0"},
    {"OMPI_MCA_pml", "ob1"},
    {"OMPI_MCA_btl", "self,vader"},
    {"OMPI_MCA_btl_vader_single_copy_mechanism", "none"},
};

// With these, mpirun would take itself for a part of an outer job, or spread over its nodes.
static bool is_of_outer_job(const char *variable, bool is_in_rank) {
    static const char *const schedulers[] = {"SLURM_", "PBS_", "LSB_", "FLUX_"};
    static const char *const launchers[] = {"OMPI_", "PMI_",   "PMIX_",
                                            "PRTE_", "HYDRA_", "MPI_LOCAL"};
    for (int i = 0; i < LENGTH_OF(schedulers); i++)
        if (strncmp(variable, schedulers[i], strlen(schedulers[i])) == 0)
            return true;
    for (int i = 0; i < LENGTH_OF(launchers) && is_in_rank; i++)
        if (strncmp(variable, launchers[i], strlen(launchers[i])) == 0)
            return true;
    return false;
}

static void leave_outer_job(void) {
    const bool is_in_rank = getenv("PMIX_RANK") || getenv("PMI_RANK");
    char **kept = environ;
    for (char **variable = environ; *variable; variable++)
        if (!is_of_outer_job(*variable, is_in_rank))
            *kept++ = *variable;
    *kept = NULL;
}

Status launch_ranks(int jobs, char *const *words) {
    SCOPED_ARENA(arena);
    const char *number = arena_printf(&arena, "%d", jobs);
    const char *start[] = {"mpirun", "-n", number, "-host",
                           arena_printf(&arena, "localhost:%d", jobs)};
    int count = 0;
    while (words[count])
        count++;
    char **all = ARENA_ARRAY(&arena, char *, LENGTH_OF(start) + count + 1);
    TRY(arena_status(&arena));
    memcpy(all, start, sizeof start);
    memcpy(all + LENGTH_OF(start), words, count * sizeof *words);
    leave_outer_job();
    setenv(JOBS_VARIABLE, number, true);
    for (int i = 0; i < LENGTH_OF(settings); i++)
        setenv(settings[i][0], settings[i][1], false);
    execvp(all[0], all);
    return FAIL("--jobs needs the mpirun of the MPI that mmd_dist was built with on the PATH: %s",
                strerror(errno));
}
