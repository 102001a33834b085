// Linked into every MPI program of a build with AddressSanitizer. It hides what the MPI library
// leaks in starting, in ending and in joining two groups, and no more.
#include <mpi.h>
#include <sanitizer/lsan_interface.h>

// NOLINTBEGIN(bugprone-reserved-identifier)
int dlclose(void *library);

// Open MPI allocates in these libraries, which our code never calls.
const char *__lsan_default_suppressions(void) {
    return "leak:libpmix.so\nleak:libevent_core\nleak:libhwloc.so\nleak:mca_sharedfp_sm\n";
}

const char *__lsan_default_options(void) {
    return "print_suppressions=0";
}
// NOLINTEND(bugprone-reserved-identifier)

// What an unloaded plugin's globals pointed to would look leaked.
int dlclose(void *library) {
    (void)library;
    return 0;
}

int MPI_Init(int *count, char ***words) {
    __lsan_disable();
    const int result = PMPI_Init(count, words);
    __lsan_enable();
    return result;
}

int MPI_Finalize(void) {
    __lsan_disable();
    const int result = PMPI_Finalize();
    __lsan_enable();
    return result;
}

int MPI_Intercomm_create(MPI_Comm local_comm, int local_leader, MPI_Comm bridge_comm,
                         int remote_leader, int tag, MPI_Comm *newintercomm) {
    __lsan_disable();
    const int result = PMPI_Intercomm_create(local_comm, local_leader, bridge_comm, remote_leader,
                                             tag, newintercomm);
    __lsan_enable();
    return result;
}
