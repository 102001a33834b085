// Leaves only the live parts in a listing, and says what it skipped.
#include "table/parts/parts.h"

#include "table/parts/lakes.h"
#include "table/parts/strays.h"

#include <stdio.h>

static Status find_roles(Listing *listing, bool takes_all) {
    TRY(lakes_refuse(listing));
    if (takes_all)
        return STATUS_OK;
    TRY(strays_find_certain(listing));
    TRY(lakes_find_uncommitted(listing));
    return strays_refuse_doubtful(listing);
}

static void name_skipped(const PartFile *file, char *list, size_t size) {
    static const char *const reasons[] = {[ROLE_BACKUP] = "a backup",
                                          [ROLE_UNFINISHED] = "an unfinished copy",
                                          [ROLE_SIDECAR] = "no table",
                                          [ROLE_LINK] = "a link to a part",
                                          [ROLE_UNCOMMITTED] = "of a failed or replaced job"};
    const size_t used = strlen(list);
    snprintf(list + used, size - used, "%s%s (%s)", used ? ", " : "", file->name,
             reasons[file->role]);
}

Status parts_sift(Parts *parts) {
    enum { MOST_NAMED = 3 };
    Table *table = parts->table;
    Listing *listing = &parts->listing;
    const Comm comm = table->comm;
    const int64_t found = listing->count;
    SCOPED_ARENA(scratch);
    FileRole *roles = ARENA_ARRAY(&scratch, FileRole, found);
    TRY(comm_agree(comm, arena_status(&scratch)));
    TRY(comm_agree(comm, comm.rank == 0 ? find_roles(listing, table->rules->options.takes_all_files)
                                        : STATUS_OK));
    for (int64_t i = 0; i < found; i++)
        roles[i] = listing->files[i].role;
    comm_broadcast(comm, roles, found * (int64_t)sizeof *roles, 0);
    char list[ERROR_MESSAGE_SIZE / 2] = "";
    listing->count = 0;
    for (int64_t i = 0; i < found; i++) {
        listing->files[i].role = roles[i];
        if (roles[i] == ROLE_PART)
            listing->files[listing->count++] = listing->files[i];
        else if (i - listing->count < MOST_NAMED)
            name_skipped(&listing->files[i], list, sizeof list);
    }
    const int64_t more = found - listing->count - MOST_NAMED;
    if (more > 0)
        snprintf(list + strlen(list), sizeof list - strlen(list), " and %s more",
                 text_count(more).text);
    if (listing->count == 0)
        return REFUSE("%s has no parts, but only %s", table->path, list);
    if (list[0])
        parts->skipped = arena_printf(&table->arena, "%s", list);
    return comm_agree(comm, arena_status(&table->arena));
}
