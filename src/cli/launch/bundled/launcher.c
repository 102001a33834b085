// Ranks as children of this process. Unlike mpirun it opens no port, and leaves the ranks the
// caller's own streams and terminal.
#include "cli/launch/bundled/board.h"

#include "base/numbers.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct {
    Board *board;
    pid_t ranks[MOST_JOBS]; // 0 once it has ended
    int running;
    int outcome; // as from waitpid, of the first rank that failed
    sigset_t awaited, callers_mask, forwarded;
} Launch;

static void set_number(const char *variable, int number) {
    char text[16];
    snprintf(text, sizeof text, "%d", number);
    setenv(variable, text, true);
}

static Status make_board(int jobs, Board **board) {
    const int file = memfd_create("mmd_dist", 0);
    if (file < 0 || ftruncate(file, sizeof **board) != 0 ||
        (*board = mmap(NULL, sizeof **board, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0)) ==
            MAP_FAILED)
        return FAIL("cannot share memory between %d jobs: %s", jobs, strerror(errno));
    pthread_barrierattr_t shared;
    pthread_barrierattr_init(&shared);
    pthread_barrierattr_setpshared(&shared, PTHREAD_PROCESS_SHARED);
    pthread_barrier_init(&(*board)->barrier, &shared, jobs);
    (*board)->size = jobs;
    set_number(BOARD_VARIABLE, file);
    set_number(JOBS_VARIABLE, jobs);
    return STATUS_OK;
}

static void signal_ranks(const Launch *launch, int signal_number) {
    for (int rank = 0; rank < launch->board->size; rank++)
        if (launch->ranks[rank] > 0)
            kill(launch->ranks[rank], signal_number);
}

static Status start_rank(Launch *launch, int rank, char *const *words) {
    const pid_t parent = getpid();
    set_number(RANK_VARIABLE, rank);
    const pid_t child = fork();
    if (child < 0)
        return FAIL("cannot start %d jobs: %s", launch->board->size, strerror(errno));
    if (child > 0) {
        launch->ranks[rank] = child;
        launch->running++;
        return STATUS_OK;
    }
    // No rank outlives a launcher that was killed.
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    sigprocmask(SIG_SETMASK, &launch->callers_mask, NULL);
    if (getppid() == parent)
        execv(words[0], words);
    fprintf(stderr, "mmd_dist: error: cannot start %s: %s\n", words[0], strerror(errno));
    _exit(STATUS_FAILED);
}

static void note_end(Launch *launch, int rank, int outcome) {
    launch->ranks[rank] = 0;
    launch->running--;
    if (launch->outcome == 0)
        launch->outcome = outcome;
    // The others would wait for it for ever.
    if (!launch->board->is_over)
        signal_ranks(launch, SIGKILL);
}

static void wait_for_ranks(Launch *launch) {
    while (launch->running > 0) {
        int outcome;
        const int signal_number = sigwaitinfo(&launch->awaited, NULL);
        if (signal_number > 0 && signal_number != SIGCHLD) {
            sigaddset(&launch->forwarded, signal_number);
            signal_ranks(launch, signal_number);
        }
        for (int rank = 0; rank < launch->board->size; rank++)
            if (launch->ranks[rank] > 0 && waitpid(launch->ranks[rank], &outcome, WNOHANG) > 0)
                note_end(launch, rank, outcome);
    }
}

// A shell stops its script only for a command that died of the signal itself.
static Status end_as_ranks_did(const Launch *launch) {
    if (!WIFSIGNALED(launch->outcome))
        exit(WEXITSTATUS(launch->outcome));
    const int signal_number = WTERMSIG(launch->outcome);
    if (signal_number == SIGPIPE || sigismember(&launch->forwarded, signal_number)) {
        sigprocmask(SIG_SETMASK, &launch->callers_mask, NULL);
        raise(signal_number);
    }
    return FAIL("one of the %d jobs was ended by signal %d (%s)%s", launch->board->size,
                signal_number, strsignal(signal_number),
                signal_number == SIGKILL ? "; if memory ran out, use fewer jobs or --memory" : "");
}

Status launch_ranks(int jobs, char *const *words) {
    static const int awaited[] = {SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1};
    Launch launch = {0};
    TRY(make_board(jobs, &launch.board));
    sigemptyset(&launch.forwarded);
    sigemptyset(&launch.awaited);
    for (int i = 0; i < LENGTH_OF(awaited); i++)
        sigaddset(&launch.awaited, awaited[i]);
    signal(SIGCHLD, SIG_DFL);
    sigprocmask(SIG_BLOCK, &launch.awaited, &launch.callers_mask);
    for (int rank = 0; rank < jobs; rank++)
        TRY(start_rank(&launch, rank, words));
    wait_for_ranks(&launch);
    return end_as_ranks_did(&launch);
}
