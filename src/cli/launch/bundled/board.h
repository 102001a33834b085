// The memory that the launcher shares with its ranks, through which MPICH finds them.
#pragma once

#include "cli/launch/launch.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

// The descriptor of the board.
#define BOARD_VARIABLE "MMD_DIST_BOARD"

enum { KEY_SIZE = 64, VALUE_SIZE = 1024, MOST_NOTICES = 4 * MOST_JOBS };

typedef struct {
    char key[KEY_SIZE], value[VALUE_SIZE];
} Notice;

typedef struct {
    int size;
    pthread_barrier_t barrier;
    atomic_bool is_over; // every rank has come to the end of MPI_Finalize
    atomic_int notice_count;
    Notice notices[MOST_NOTICES];
} Board;
