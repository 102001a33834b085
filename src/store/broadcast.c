#include "store/broadcast.h"

Status broadcast_bytes(Comm comm, int root, Arena *arena, char **data, int64_t *size) {
    comm_broadcast(comm, size, sizeof *size, root);
    if (comm.rank != root)
        *data = ARENA_ARRAY(arena, char, *size + 1);
    TRY(comm_agree(comm, arena_status(arena)));
    comm_broadcast(comm, *data, *size, root);
    return STATUS_OK;
}
