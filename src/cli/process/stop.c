#include "cli/process/stop.h"

#include "base/error.h"

#include <signal.h>
#include <unistd.h>

enum { SECONDS_TO_REACH_A_STEP = 3 };

static volatile sig_atomic_t was_requested, has_nothing_to_save, is_first_rank;

static void on_request(int signal_number) {
    if (!was_requested && has_nothing_to_save)
        alarm(SECONDS_TO_REACH_A_STEP);
    was_requested = signal_number;
}

static void on_alarm(int signal_number) {
    static const char message[] =
        "mmd_dist: stopped with nothing new to save; the same command continues\n";
    (void)signal_number;
    if (!has_nothing_to_save)
        return;
    if (is_first_rank)
        (void)!write(STDERR_FILENO, message, sizeof message - 1);
    _exit(STATUS_STOPPED);
}

static void handle(int signal_number, void (*handler)(int)) {
    sigaction(signal_number, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_RESTART},
              NULL);
}

void stop_listen(void) {
    handle(SIGUSR1, on_request);
}

void stop_set_mode(StopMode mode, int rank) {
    is_first_rank = rank == 0;
    if (mode == STOP_WITH_NOTHING_TO_SAVE)
        handle(SIGALRM, on_alarm);
    has_nothing_to_save = mode == STOP_WITH_NOTHING_TO_SAVE;
    if (has_nothing_to_save && was_requested)
        alarm(SECONDS_TO_REACH_A_STEP);
    if (mode == STOP_BY_DYING) {
        handle(SIGUSR1, SIG_DFL);
        if (was_requested)
            raise(SIGUSR1);
    }
}

bool stop_was_requested(void) {
    return was_requested != 0;
}
