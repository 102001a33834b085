// As it is loaded, OpenBLAS starts a thread for each core that the process may use, and they spin
// for a while: thousands on a full node, which can also pass a user's limit. Its environment cannot
// be changed that early, so the process is held to one core until main begins.
#include "cli/process/blas_threads.h"

#include <cblas.h>
#include <sched.h>
#include <stdbool.h>
#include <sys/syscall.h>
#include <unistd.h>

static cpu_set_t allowed;
static bool is_held;

static void hold_to_one_core(void) {
    // This early, sched_getcpu crashes in glibc before 2.31.
    unsigned core;
    if (syscall(SYS_getcpu, &core, NULL, NULL) != 0 ||
        sched_getaffinity(0, sizeof allowed, &allowed) != 0)
        return;
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(core, &one);
    is_held = sched_setaffinity(0, sizeof one, &one) == 0;
}

__attribute__((section(".preinit_array"),
               used)) static void (*before_libraries)(void) = hold_to_one_core;

void blas_use_one_thread(void) {
    if (is_held)
        sched_setaffinity(0, sizeof allowed, &allowed);
#ifdef OPENBLAS_VERSION
    openblas_set_num_threads(1);
#endif
}
