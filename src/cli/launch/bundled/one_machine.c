// What makes MPICH an MPI for one machine, inside other people's processes. build_wheel.sh links it
// with the static library of the version that the wheel's environment pins, and ld's --wrap sends
// MPICH's uses of a name to the __wrap_ one here.
//
// Left as it is, MPICH would join any launcher whose variables it finds, listen on a port of every
// interface even when alone, take over two signals, and spin while it waits.
#include "cli/launch/bundled/board.h"

#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

// Only MPICH calls these, by names and types that it fixes.
#pragma GCC diagnostic ignored "-Wmissing-prototypes"
#pragma GCC diagnostic ignored "-Wunused-parameter"
// NOLINTBEGIN(bugprone-reserved-identifier,readability-non-const-parameter,misc-unused-parameters)

// ---- Version 1 of the Process Management Interface, over the launcher's board.

enum { PMI_SUCCESS = 0, PMI_FAIL = -1 };

static Board *board;
static int own_rank;

static int give(int *place, int value) {
    *place = value;
    return PMI_SUCCESS;
}

int PMI_Init(int *is_spawned) {
    const char *file = secure_getenv(BOARD_VARIABLE), *rank = secure_getenv(RANK_VARIABLE);
    if (!file || !rank) {
        board = calloc(1, sizeof *board);
        if (board)
            board->size = 1;
        return board ? give(is_spawned, 0) : PMI_FAIL;
    }
    own_rank = (int)strtol(rank, NULL, 10);
    board = mmap(NULL, sizeof *board, PROT_READ | PROT_WRITE, MAP_SHARED,
                 (int)strtol(file, NULL, 10), 0);
    return board != MAP_FAILED ? give(is_spawned, 0) : PMI_FAIL;
}

int PMI_Barrier(void) {
    if (board->size > 1)
        pthread_barrier_wait(&board->barrier);
    return PMI_SUCCESS;
}

int PMI_Finalize(void) {
    PMI_Barrier();
    board->is_over = true;
    return PMI_SUCCESS;
}

int PMI_Abort(int code, const char *message) {
    _exit(STATUS_FAILED);
}

int PMI_Get_rank(int *rank) {
    return give(rank, own_rank);
}

int PMI_Get_size(int *size) {
    return give(size, board->size);
}

int PMI_Get_universe_size(int *size) {
    return give(size, board->size);
}

int PMI_Get_appnum(int *number) {
    return give(number, 0);
}

int PMI_KVS_Get_name_length_max(int *length) {
    return give(length, KEY_SIZE);
}

int PMI_KVS_Get_key_length_max(int *length) {
    return give(length, KEY_SIZE);
}

int PMI_KVS_Get_value_length_max(int *length) {
    return give(length, VALUE_SIZE);
}

int PMI_KVS_Get_my_name(char *name, int size) {
    snprintf(name, size, "mmd_dist");
    return PMI_SUCCESS;
}

int PMI_KVS_Put(const char *space, const char *key, const char *value) {
    const int place = board->notice_count++;
    if (place >= MOST_NOTICES)
        return PMI_FAIL;
    snprintf(board->notices[place].value, VALUE_SIZE, "%s", value);
    snprintf(board->notices[place].key, KEY_SIZE, "%s", key);
    return PMI_SUCCESS;
}

int PMI_KVS_Commit(const char *space) {
    return PMI_SUCCESS;
}

// A barrier always lies between a key's writer and its readers. The latest value counts.
int PMI_KVS_Get(const char *space, const char *key, char *value, int size) {
    if (strcmp(key, "PMI_process_mapping") == 0) {
        snprintf(value, size, "(vector,(0,1,%d))", board->size);
        return PMI_SUCCESS;
    }
    const int count = board->notice_count;
    for (int place = count <= MOST_NOTICES ? count : 0; place-- > 0;)
        if (strcmp(board->notices[place].key, key) == 0) {
            snprintf(value, size, "%s", board->notices[place].value);
            return PMI_SUCCESS;
        }
    return PMI_FAIL;
}

int PMI_Spawn_multiple(void) {
    return PMI_FAIL;
}

int PMI_Publish_name(void) {
    return PMI_FAIL;
}

int PMI_Unpublish_name(void) {
    return PMI_FAIL;
}

int PMI_Lookup_name(void) {
    return PMI_FAIL;
}

// ---- A network module with no network. MPICH polls it whenever it waits.

static int do_nothing(void) {
    return 0;
}

static int yield_now_and_then(int is_waiting) {
    static unsigned polls;
    if (is_waiting && ++polls % 32 == 0)
        sched_yield();
    return 0;
}

struct {
    int (*init)(void), (*finalize)(void), (*poll)(int), (*get_business_card)(void);
    int (*connect_to_root)(void), (*vc_init)(void), (*vc_destroy)(void), (*vc_terminate)(void);
    int (*optional[3])(void);
} __wrap_MPIDI_nem_tcp_funcs = {.init = do_nothing,
                                .finalize = do_nothing,
                                .poll = yield_now_and_then,
                                .get_business_card = do_nothing,
                                .vc_destroy = do_nothing};

// ---- Nothing of the process. A site's settings are for its own MPICH, and no rank is bound, so
// hwloc need not survey the machine.

char *__wrap_getenv(const char *name) {
    return strcmp(name, "HWLOC_COMPONENTS") == 0 ? "no_os,stop" : NULL;
}

sighandler_t __wrap_signal(int signal_number, sighandler_t handler) {
    return SIG_DFL;
}

// ---- Shared memory that has no name. A container's /dev/shm often holds the queues of only a
// dozen ranks, and a rank that is killed would leave its files there.

// The other ranks open the path, after MPICH has closed the descriptor that it got. The path is
// shorter than the pattern whose place it takes.
int __wrap_mkstemp(char *path) {
    const int file = memfd_create("mmd_dist", MFD_CLOEXEC);
    if (file < 0)
        return -1;
    snprintf(path, strlen(path) + 1, "/proc/%d/fd/%d", getpid(), file);
    return fcntl(file, F_DUPFD_CLOEXEC, 0);
}

int __wrap_unlink(const char *path) {
    return 0;
}

// NOLINTEND(bugprone-reserved-identifier,readability-non-const-parameter,misc-unused-parameters)
