#include "api/entry.h"

#include "base/c_locale.h"
#include "base/isa.h"
#include "mmd_dist/mmd_dist.h"
#include "store/h5_trial.h"
#include "table/memory.h"

#include <cblas.h>
#include <stdatomic.h>
#include <unistd.h>

static _Atomic pid_t working_process; // 0 between calls
static _Thread_local bool is_inside;

const char *mmd_dist_error_message(void) {
    return error_message();
}

const char *mmd_dist_version(void) {
    return MMD_DIST_VERSION;
}

// Returns the number before. More threads would change the last bits, and compete with the ranks.
static int set_blas_threads(int count) {
#ifdef OPENBLAS_VERSION
    const int before = openblas_get_num_threads();
    if (before != count)
        openblas_set_num_threads(count);
    return before;
#else
    return count;
#endif
}

static Status refuse_second_call(void) {
    return REFUSE("another call of mmd_dist is at work in this process; make one at a time");
}

// Ranks may admit different threads, so one that is turned away still tells the other ranks, where
// MPI allows it to.
Status entry_begin(MPI_Comm callers, Entry *entry) {
    int is_running = 0, has_ended = 0, threading = 0, ranks = 0, is_between_groups = 0;
    // The thread that was at work is gone, and may have left HDF5 or MPI halfway through a change.
    const pid_t process = getpid(), working = working_process;
    if (working != 0 && working != process)
        return FAIL("this process was forked while a call of mmd_dist was at work, so it can make "
                    "none; fork between calls, or start a new program, as the methods spawn and "
                    "forkserver of Python's multiprocessing do");
    MPI_Initialized(&is_running);
    MPI_Finalized(&has_ended);
    if (!is_running || has_ended || callers == MPI_COMM_NULL)
        return REFUSE("MPI must be initialised, and the communicator not MPI_COMM_NULL");
    MPI_Query_thread(&threading);
    entry->has_turn = atomic_compare_exchange_strong(&working_process, &(pid_t){0}, process);
    if (entry->has_turn) {
        is_inside = true;
        entry->blas_threads = set_blas_threads(1);
        entry->locale = uselocale(newlocale(LC_ALL_MASK, "C", NULL));
        h5_trials_enable(true);
    } else if (is_inside || threading < MPI_THREAD_MULTIPLE) {
        return refuse_second_call();
    }
    MPI_Comm_test_inter(callers, &is_between_groups);
    if (is_between_groups)
        return REFUSE("the communicator is an intercommunicator; join its groups with "
                      "MPI_Intercomm_merge, or pass one group's own");
    MPI_Comm_size(callers, &ranks);
    if (!entry->has_turn && ranks == 1)
        return refuse_second_call();
    MPI_Comm own;
    if (MPI_Comm_dup(callers, &own) != MPI_SUCCESS)
        return FAIL("MPI could not duplicate the communicator");
    // A copy inherits the caller's handler, and mpi4py's would let a failed collective pass.
    MPI_Comm_set_errhandler(own, MPI_ERRORS_ARE_FATAL);
    entry->comm = comm_wrap(own);
    return comm_agree(entry->comm,
                      entry->has_turn ? isa_check_environment() : refuse_second_call());
}

void entry_end(Entry *entry) {
    if (entry->comm.size > 0)
        MPI_Comm_free(&entry->comm.mpi);
    if (!entry->has_turn)
        return;
    memory_tables_use(NULL);
    h5_trials_enable(false);
    locale_restore(&entry->locale);
    set_blas_threads(entry->blas_threads);
    is_inside = false;
    working_process = 0;
}
