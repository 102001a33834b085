#include "base/isa.h"
#include "base/text.h"
#include "cli/jobs.h"
#include "cli/process/blas_threads.h"
#include "cli/process/crash_guard.h"
#include "cli/process/launcher.h"
#include "cli/process/stop.h"
#include "cli/session.h"
#include "commands/registry.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void print_overview(void) {
    printf("mmd_dist corrects the shift between a training table and the table a model will be "
           "used on.\n\nUsage: mmd_dist COMMAND [OPTIONS]\n\nCommands:\n");
    for (const Command *const *command = commands; *command; command++)
        printf("  %-9s %s\n", (*command)->name, (*command)->purpose);
    printf("\nA command uses one core. --jobs all uses all of this machine's%s.\n",
           HAS_BUNDLED_MPI ? "" : ", and mpirun -n RANKS\nbefore it those of a cluster");
    printf("See mmd_dist COMMAND --help, or mmd_dist --version.\n");
}

static bool is_one_of(const char *word, const char *a, const char *b) {
    return strcmp(word, a) == 0 || strcmp(word, b) == 0;
}

static Status dispatch(Comm comm, int count, const char **words) {
    const char *help_words[] = {count > 1 ? words[1] : NULL, "--help", NULL};
    if (count > 1 && strcmp(words[0], "help") == 0) {
        words = help_words;
        count = 2;
    }
    if (count == 0 || is_one_of(words[0], "--help", "-h") || strcmp(words[0], "help") == 0) {
        if (comm.rank == 0)
            print_overview();
        return STATUS_OK;
    }
    if (is_one_of(words[0], "--version", "-V")) {
        if (comm.rank == 0)
            printf("mmd_dist %s (%s kernels)\n", MMD_DIST_VERSION, isa_name(isa_chosen()));
        return STATUS_OK;
    }
    const Command *named = command_find(words[0]);
    if (named)
        return session_run(named, comm, count, words);
    Suggestion suggestion = {.typed = words[0]};
    for (const Command *const *command = commands; *command; command++)
        suggestion_offer(&suggestion, (*command)->name);
    if (suggestion.nearest)
        return REFUSE("there is no command '%s'; did you mean %s?", words[0], suggestion.nearest);
    return REFUSE("there is no command '%s'; see mmd_dist --help", words[0]);
}

// A file that got the descriptor of a closed stream would receive what is printed. Writes to such a
// stream still fail.
static void hold_closed_streams(void) {
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        if (fcntl(stream, F_GETFD) < 0)
            open("/dev/null", O_RDONLY);
}

int main(int argc, char **argv) {
    hold_closed_streams();
    blas_use_one_thread();
    if (jobs_start(argc, argv) != STATUS_OK) {
        fprintf(stderr, "mmd_dist: error: %s\n", error_message());
        return STATUS_FAILED;
    }
    // A file-size limit then fails one write, with a message, rather than killing the rank.
    signal(SIGXFSZ, SIG_IGN);
    // It would overrule our choice of no locks, which many cluster file systems lack.
    unsetenv("HDF5_USE_FILE_LOCKING");
    stop_listen();
    launcher_detect();
    launcher_require_room();
    MPI_Init(&argc, &argv);
    h5_silence();
    const Comm comm = comm_wrap(MPI_COMM_WORLD);
    crash_guard_install(comm.rank);
    Status status = dispatch(comm, argc - 1, (const char **)argv + 1);
    if (status == STATUS_OK)
        status = flush_summary();
    if (status != STATUS_OK && comm.rank == 0)
        fprintf(stderr, "mmd_dist: %s%s\n",
                status == STATUS_STOPPED || status == STATUS_BAD_VERDICT ? "" : "error: ",
                error_message());
    MPI_Finalize();
    return (int)status;
}
