// Linked into a copy of the program with the linker's --wrap, so that it sees the calls of our own
// code and none of a library's. MMD_DIST_FAULT="RANK EVENT N ACTION" acts on that rank's Nth event:
//
//     kill   SIGKILL
//     stop   SIGUSR1
//     hold   create the file "held" and wait for SIGUSR1; nothing if that file exists
//     wait   create the file "held", and go on when it has been removed
//     stall  SIGUSR1, and then work that never ends
//     fail   the call fails
//     leak   lose some memory
//     count  nothing; the rank prints how many of each event it had, as JSON
//
// Faults are placed by counting, never by the clock, so a test repeats on a machine of any speed.
#include "job/job.h"
#include "table/table.h"

#include <errno.h>
#include <execinfo.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef enum { START, READ, ALLOCATION, MESSAGE, STEP, WRITE, SYNC, RENAME, EVENT_COUNT } Event;
static const char *const event_names[] = {"start", "read",  "allocation", "message",
                                          "step",  "write", "sync",       "rename"};

static struct {
    char event[16], action[16];
    long at, counts[EVENT_COUNT];
} fault;

static volatile sig_atomic_t was_signalled;

static void note_signal(int number) {
    was_signalled = number;
}

static void hold(void) {
    if (access("held", F_OK) == 0)
        return;
    struct sigaction program;
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = note_signal}, &program);
    close(creat("held", 0644));
    while (!was_signalled)
        usleep(10000);
    sigaction(SIGUSR1, &program, NULL);
    raise(SIGUSR1);
}

static void wait_for_removal(void) {
    close(creat("held", 0644));
    while (access("held", F_OK) == 0)
        usleep(10000);
}

static bool action_is(const char *name) {
    return strcmp(fault.action, name) == 0;
}

// Several, because a stale pointer on the stack can keep one alive.
static void leak(void) {
    for (int i = 0; i < 8; i++) {
        Arena lost = {0};
        arena_alloc(&lost, 1, 1000);
    }
}

// True when the call must fail.
static bool happen(Event event) {
    if (++fault.counts[event] != fault.at || strcmp(fault.event, event_names[event]) != 0)
        return false;
    if (action_is("hold"))
        hold();
    else if (action_is("wait"))
        wait_for_removal();
    else if (action_is("kill"))
        raise(SIGKILL);
    else if (action_is("stop") || action_is("stall"))
        raise(SIGUSR1);
    else if (action_is("leak"))
        leak();
    while (action_is("stall"))
        pause();
    return action_is("fail");
}

// Only the first allocation from each chain of callers counts, so that a loop is one event.
static bool allocation_fails(void) {
    enum { DEPTH = 6, MAX_CHAINS = 8192 };
    static uintptr_t chains[MAX_CHAINS];
    if (strcmp(fault.event, "allocation") != 0)
        return false;
    void *callers[DEPTH];
    uintptr_t chain = 0;
    for (int i = 0, depth = backtrace(callers, DEPTH); i < depth; i++)
        chain = chain * 1000003 + (uintptr_t)callers[i];
    for (long i = 0; i < fault.counts[ALLOCATION]; i++)
        if (chains[i] == chain || i == MAX_CHAINS - 1)
            return false;
    chains[fault.counts[ALLOCATION]] = chain;
    return happen(ALLOCATION);
}

__attribute__((constructor)) static void read_fault(void) {
    const char *text = getenv("MMD_DIST_FAULT");
    const char *rank = getenv("PMIX_RANK") ? getenv("PMIX_RANK") : getenv("PMI_RANK");
    char victim[16], at[16];
    if (text && sscanf(text, "%15s %15s %15s %15s", victim, fault.event, at, fault.action) == 4 &&
        strcmp(victim, rank ? rank : "0") == 0)
        fault.at = strtol(at, NULL, 10);
}

__attribute__((destructor)) static void print_counts(void) {
    if (fault.at == 0 || !action_is("count"))
        return;
    char line[256];
    int length = 0;
    for (int i = 0; i < EVENT_COUNT; i++)
        length +=
            sprintf(line + length, "%c\"%s\": %ld", i ? ',' : '{', event_names[i], fault.counts[i]);
    fprintf(stderr, "events %s}\n", line);
}

// NOLINTBEGIN(bugprone-reserved-identifier,bugprone-macro-parentheses,cert-dcl*)
#define WRAP(type, name, parameters, arguments, fails, failure)                                    \
    type __real_##name parameters;                                                                 \
    type __wrap_##name parameters;                                                                 \
    type __wrap_##name parameters {                                                                \
        return (fails) ? (failure) : __real_##name arguments;                                      \
    }

WRAP(void *, malloc, (size_t size), (size), allocation_fails(), NULL)
WRAP(void *, calloc, (size_t count, size_t size), (count, size), allocation_fails(), NULL)
WRAP(void *, realloc, (void *old, size_t size), (old, size), allocation_fails(), NULL)
WRAP(int, MPI_Init, (int *count, char ***words), (count, words), happen(START), MPI_ERR_OTHER)
WRAP(int, MPI_Allreduce,
     (const void *from, void *to, int count, MPI_Datatype type, MPI_Op operation, MPI_Comm comm),
     (from, to, count, type, operation, comm), happen(MESSAGE), MPI_ERR_OTHER)
WRAP(Status, table_open, (Comm comm, const char *path, const ReadOptions *options, Table *table),
     (comm, path, options, table), happen(READ), STATUS_FAILED)
WRAP(Status, job_step, (Job * job, double fraction), (job, fraction), happen(STEP), STATUS_FAILED)
WRAP(ssize_t, pwrite64, (int file, const void *data, size_t bytes, off_t offset),
     (file, data, bytes, offset), happen(WRITE), (errno = ENOSPC, -1))
WRAP(int, fsync, (int file), (file), happen(SYNC), (errno = EDQUOT, -1))
WRAP(int, rename, (const char *from, const char *to), (from, to), happen(RENAME), (errno = EIO, -1))
// NOLINTEND(bugprone-reserved-identifier,bugprone-macro-parentheses,cert-dcl*)
