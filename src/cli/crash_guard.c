#include "cli/crash_guard.h"

#include "base/error.h"
#include "base/numbers.h"
#include "table/hdf5_watch.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/time.h>
#include <unistd.h>

// Of this process's own processor time, in which a sound read of strings ends many times over.
enum { SECONDS_A_TICK = 3 };

static const int signals[] = {SIGSEGV, SIGBUS, SIGFPE, SIGVTALRM};
static struct sigaction earlier[LENGTH_OF(signals)];
static char message[ERROR_MESSAGE_SIZE];
static unsigned seconds_to_wait, reads_at_last_tick;

// When all ranks give up, rank 0 speaks, and its exit ends the others.
static void give_up(void) {
    sleep(seconds_to_wait);
    _exit(write(STDERR_FILENO, message, strlen(message)) < 0 ? STATUS_FAILED : STATUS_BAD_INPUT);
}

static void restore_handlers(void) {
    for (int i = 0; i < LENGTH_OF(signals); i++)
        sigaction(signals[i], &earlier[i], NULL);
}

static void on_signal(int signal_number) {
    if (signal_number == SIGVTALRM) {
        const unsigned reads = hdf5_watch.string_reads;
        if (reads % 2 == 1 && reads == reads_at_last_tick)
            give_up();
        reads_at_last_tick = reads;
    } else if (hdf5_watch.is_opening) {
        give_up();
    } else {
        // The fault recurs on return, and meets the handler that was there before.
        restore_handlers();
    }
}

void crash_guard_begin(const char *path, int rank) {
    snprintf(message, sizeof message,
             "mmd_dist: error: %s is damaged: the HDF5 library crashed or stalled on it; copy or "
             "save it again\n",
             path);
    seconds_to_wait = rank == 0 ? 0 : SECONDS_A_TICK;
    const struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESTART};
    for (int i = 0; i < LENGTH_OF(signals); i++)
        sigaction(signals[i], &action, &earlier[i]);
    setitimer(ITIMER_VIRTUAL, &(struct itimerval){{SECONDS_A_TICK}, {SECONDS_A_TICK}}, NULL);
}

void crash_guard_end(void) {
    setitimer(ITIMER_VIRTUAL, &(struct itimerval){{0}}, NULL);
    restore_handlers();
}
