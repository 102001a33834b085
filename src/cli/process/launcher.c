#include "cli/process/launcher.h"

#include "base/headroom.h"
#include "base/numbers.h"
#include "base/text.h"
#include "cli/launch/launch.h"

#include <malloc.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool has_launcher_variable(void) {
    static const char *const starts[] = {"OMPI_COMM_WORLD_",
                                         "PMI_",
                                         "PMIX_RANK=",
                                         "PMIX_NAMESPACE=",
                                         "SLURM_PROCID=",
                                         "ALPS_",
                                         "PALS_",
                                         "FLUX_TASK_RANK=",
                                         "JSM_NAMESPACE_",
                                         (JOBS_VARIABLE "=")};
    for (char **variable = environ; *variable; variable++)
        for (int i = 0; i < LENGTH_OF(starts); i++)
            if (strncmp(*variable, starts[i], strlen(starts[i])) == 0)
                return true;
    return false;
}

static bool is_present = true;

bool launcher_is_present(void) {
    return is_present;
}

// Where launchers give a process its number and the count of all. The innermost launcher is first,
// as mpirun may run inside a step of Slurm's.
static const struct {
    const char *rank, *count;
} task_variables[] = {{"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
                      {"PMI_RANK", "PMI_SIZE"},
                      {"FLUX_TASK_RANK", "FLUX_JOB_SIZE"},
                      {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS"},
                      {RANK_VARIABLE, JOBS_VARIABLE}};

typedef struct {
    long rank, count;
    const char *count_variable;
} Tasks;

static Tasks launched_tasks(void) {
    // Under --jobs, variables with another count are an outer launcher's.
    const char *jobs = getenv(JOBS_VARIABLE);
    for (int i = 0; i < LENGTH_OF(task_variables); i++) {
        const char *rank = getenv(task_variables[i].rank), *count = getenv(task_variables[i].count);
        if (count && (!jobs || strcmp(jobs, count) == 0))
            return (Tasks){.rank = rank ? strtol(rank, NULL, 10) : 0,
                           .count = strtol(count, NULL, 10),
                           .count_variable = task_variables[i].count};
    }
    return (Tasks){.count = 1};
}

long launcher_task_count(void) {
    // srun --pty gives a shell to one task only.
    const bool is_in_shell = getenv("SLURM_PTY_PORT") && !getenv(JOBS_VARIABLE);
    return is_in_shell ? 1 : launched_tasks().count;
}

Status launcher_check_ranks(int ranks) {
    const Tasks tasks = launched_tasks();
    if (ranks > 1 || launcher_task_count() <= 1)
        return STATUS_OK;
    if (HAS_BUNDLED_MPI)
        return REFUSE("the launcher started %ld processes, but this mmd_dist is from the wheel, "
                      "whose own MPI cannot join them; "
                      "run it with --jobs %ld and no launcher, or build it from source for this "
                      "MPI. If separate jobs are meant, unset %s",
                      tasks.count, tasks.count, tasks.count_variable);
    return REFUSE(
        "the launcher started %ld processes, but MPI made each a job of one rank, so each "
        "would do all the work and write the same files; use srun --mpi=pmix, or the mpirun "
        "of the MPI that mmd_dist was built with. If separate jobs are meant, unset %s",
        tasks.count, tasks.count_variable);
}

#if defined OMPI_MAJOR_VERSION && OMPI_MAJOR_VERSION >= 5
enum { SEGMENT_MEGABYTES = 16 };
#else
enum { SEGMENT_MEGABYTES = 4 };
#endif

void launcher_require_room(void) {
    // Open MPI's plugins and threads, and a segment of shared memory for each rank on the node.
    const char *local_size = getenv("OMPI_COMM_WORLD_LOCAL_SIZE");
    const size_t segments = local_size ? strtoul(local_size, NULL, 10) : 1;
    const size_t needed = (is_present ? 100 + SEGMENT_MEGABYTES * segments : 32) << 20;
    // Each of its threads would otherwise reserve a heap of 64 MB.
#ifdef M_ARENA_MAX
    mallopt(M_ARENA_MAX, 1);
#endif
    if (can_map(needed))
        return;
    // When all ranks give up, rank 0 speaks, and its exit ends the others.
    sleep(launched_tasks().rank == 0 ? 0 : 3);
    fprintf(stderr,
            "mmd_dist: error: not enough memory: starting MPI needs %s more of address space on "
            "each rank; raise the limit (ulimit -v)\n",
            text_bytes((double)needed).text);
    exit(STATUS_FAILED);
}

void launcher_detect(void) {
    is_present = has_launcher_variable();
    if (is_present)
        return;
    setenv("OMPI_MCA_ess_singleton_isolated", "1", false);
    // Isolated processes would all share one such folder, and remove it under each other.
    setenv("OMPI_MCA_orte_create_session_dirs", "0", false);
    setenv("OMPI_MCA_pml", "ob1", false);
    setenv("OMPI_MCA_btl", "self", false);
    setenv("HWLOC_COMPONENTS", "no_os,stop", false);
    setenv("HWLOC_PLUGINS_PATH", "", false);
}
