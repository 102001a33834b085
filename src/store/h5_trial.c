#include "store/h5_trial.h"

#include "base/numbers.h"
#include "store/companion.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static const char program_name[] = "mmd_dist_h5_trial";

static const char *const folders[] = {
    "mmd_dist", // of the installed library
    ".",        // of the Python package, and of the library in the build folder
    "..",       // of the Python extension there
    "../src",   // and of the tests
};

static _Thread_local bool is_enabled;

void h5_trials_enable(bool are_on) {
    is_enabled = are_on;
}

// Returns an error number. Unlike fork, posix_spawn runs no fork handlers: OpenBLAS's would stop
// its workers under a thread of the caller's that is waiting for them.
static int start(char *const *words, int output, pid_t *child) {
    sigset_t all;
    sigfillset(&all);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    posix_spawnattr_setsigmask(&attributes, &all);
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    int error = posix_spawn_file_actions_adddup2(&files, output, STDOUT_FILENO);
    if (!error)
        error = posix_spawn_file_actions_addopen(&files, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    if (!error)
        error = posix_spawn(child, words[0], &files, &attributes, words, environ);
    posix_spawn_file_actions_destroy(&files);
    posix_spawnattr_destroy(&attributes);
    return error;
}

// The answer comes through a pipe, since the caller's program may reap or ignore its children. It
// is read without waiting, since a process that another thread forks may hold the pipe open.
Status h5_trial(const char *path, const char *dataset) {
    char program[2 * PATH_MAX];
    int ends[2];
    if (!is_enabled)
        return STATUS_OK;
    if (!companion_find(program_name, folders, LENGTH_OF(folders), program, sizeof program))
        return FAIL("cannot check %s: the program %s is missing; install mmd_dist again", path,
                    program_name);
    if (pipe2(ends, O_CLOEXEC | O_NONBLOCK) != 0)
        return FAIL("cannot check %s: %s", path, strerror(errno));
    pid_t child = 0;
    char *const words[] = {program, (char *)path, (char *)(dataset ? dataset : ""), NULL};
    const int error = start(words, ends[1], &child);
    if (!error)
        TEMP_FAILURE_RETRY(waitpid(child, NULL, 0));
    char signs[2];
    const ssize_t sign_count = read(ends[0], signs, sizeof signs);
    close(ends[0]);
    close(ends[1]);
    if (sign_count < 1)
        return FAIL("cannot start %s to check %s: %s; the flag trust-hdf5 skips the check", program,
                    path, error ? strerror(error) : "it ended at once");
    return sign_count == 2 ? STATUS_OK
                           : REFUSE("%s is damaged: the HDF5 library crashed or stalled on it; "
                                    "copy or save it again",
                                    path);
}
