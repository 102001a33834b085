#include "cli/process/launcher.h"

#include "base/numbers.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool has_launcher_variable(void) {
    static const char *const starts[] = {
        "OMPI_COMM_WORLD_", "PMI_",  "PMIX_RANK=", "PMIX_NAMESPACE=",
        "SLURM_PROCID=",    "ALPS_", "PALS_",      "FLUX_TASK_RANK=",
        "JSM_NAMESPACE_"};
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
}
