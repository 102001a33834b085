#include "cli/process/crash_guard.h"

#include "base/error.h"
#include "base/numbers.h"
#include "store/h5_watch.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/time.h>
#include <unistd.h>

// Of this process's own processor time, in which a sound read of strings ends many times over.
enum { SECONDS_A_TICK = 3 };

static const int signals[] = {SIGSEGV, SIGBUS, SIGFPE, SIGABRT, SIGVTALRM};
static struct sigaction earlier[LENGTH_OF(signals)];
static char message[ERROR_MESSAGE_SIZE];
static unsigned seconds_to_wait, reads_at_last_tick;

// When all ranks give up, rank 0 speaks, and its exit ends the others.
static void give_up(void) {
    sleep(seconds_to_wait);
    _exit(write(STDERR_FILENO, message, strlen(message)) < 0 ? STATUS_FAILED : STATUS_BAD_INPUT);
}

static void on_signal(int signal_number) {
    const unsigned reads = h5_watch.string_reads;
    if (signal_number != SIGVTALRM || (reads % 2 == 1 && reads == reads_at_last_tick))
        give_up();
    reads_at_last_tick = reads;
}

static void begin(const char *path) {
    snprintf(message, sizeof message,
             "mmd_dist: error: %s is damaged: the HDF5 library crashed or stalled on it; copy or "
             "save it again\n",
             path);
    const struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESTART};
    for (int i = 0; i < LENGTH_OF(signals); i++)
        sigaction(signals[i], &action, &earlier[i]);
    const struct timeval tick = {.tv_sec = SECONDS_A_TICK};
    setitimer(ITIMER_VIRTUAL, &(struct itimerval){.it_interval = tick, .it_value = tick}, NULL);
}

static void end(void) {
    setitimer(ITIMER_VIRTUAL, &(struct itimerval){0}, NULL);
    for (int i = 0; i < LENGTH_OF(signals); i++)
        sigaction(signals[i], &earlier[i], NULL);
}

void crash_guard_install(int rank) {
    seconds_to_wait = rank == 0 ? 0 : SECONDS_A_TICK;
    h5_watch.begin = begin;
    h5_watch.end = end;
}
