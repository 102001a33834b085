// Preloaded under MPICH, whose ranks spin in UCX while they wait. With more ranks than cores, each
// message would otherwise cost a whole time slice.
#include <dlfcn.h>
#include <sched.h>

typedef unsigned Progress(void *worker);

unsigned ucp_worker_progress(void *worker);

unsigned ucp_worker_progress(void *worker) {
    static Progress *original;
    if (!original)
        *(void **)&original = dlsym(RTLD_NEXT, "ucp_worker_progress");
    const unsigned events = original(worker);
    if (events == 0)
        sched_yield();
    return events;
}
