// Linked into every MPI program of a build with AddressSanitizer. It hides what the MPI library
// leaks in starting, in ending, in its own threads and in joining two groups, and no more.
#include <mpi.h>
#include <pthread.h>
#include <sanitizer/lsan_interface.h>
#include <stdbool.h>

// NOLINTBEGIN(bugprone-reserved-identifier)
int dlclose(void *library);
int __interceptor_pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                                 void *(*routine)(void *), void *argument);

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

static _Thread_local bool is_starting_mpi;

typedef struct {
    void *(*routine)(void *);
    void *argument;
} Start;

static void *run_unchecked(void *pointer) {
    const Start *start = pointer;
    __lsan_disable();
    return start->routine(start->argument);
}

// MPI's own threads run none of our code, and one always leaks. To match that leak against the
// suppressions, every rank would start a symbolizer as it exits.
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*routine)(void *),
                   void *argument) {
    // Not on the heap, whose allocations the tests of faults count.
    enum { MOST_THREADS = 8 };
    static Start starts[MOST_THREADS];
    static int count;
    if (!is_starting_mpi || count == MOST_THREADS)
        return __interceptor_pthread_create(thread, attributes, routine, argument);
    Start *start = &starts[count++];
    *start = (Start){routine, argument};
    return __interceptor_pthread_create(thread, attributes, run_unchecked, start);
}

int MPI_Init(int *count, char ***words) {
    __lsan_disable();
    is_starting_mpi = true;
    const int result = PMPI_Init(count, words);
    is_starting_mpi = false;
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
