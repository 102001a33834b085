// Each rank holds the parts of the next n ranks, round a circle. It hands the further half of them
// to the rank that is n/2 ahead, and so on until only its own is left. The way back shares them.
#include "comm/sums.h"

#include "base/isa.h"
#include "base/numbers.h"

#include <string.h>

enum { PIECE_VALUES = 8192, FEW_VALUES = 512 };

typedef struct {
    Comm comm;
    Isa isa;
    int64_t *values, width;
    int rows;
    const int64_t *bounds; // or NULL for equal parts
} Table;

// The same stretch of each row, which may go round its end. `done` counts through them all.
typedef struct {
    int64_t first, length, done, end;
} Arc;

typedef union {
    int32_t narrow[PIECE_VALUES];
    int64_t wide[PIECE_VALUES];
} Piece;

static int64_t start_of(const Table *table, int part) {
    const int size = table->comm.size, rank = part % size;
    return part / size * table->width +
           (table->bounds ? table->bounds[rank] : table->width * rank / size);
}

// Of the ranks that are from `near` up to `far` ahead of this one.
static Arc arc_of(const Table *table, int near, int far) {
    const int64_t first = start_of(table, table->comm.rank + near),
                  length = start_of(table, table->comm.rank + far) - first;
    return (Arc){first, length, 0, length * table->rows};
}

// Finds up to so many next values that lie together, and moves past them.
static int next_run(const Table *table, Arc *arc, int most, int64_t **values) {
    const int64_t along = arc->done % arc->length, at = (arc->first + along) % table->width;
    const int count = (int)min_i64(most, min_i64(arc->length - along, table->width - at));
    *values = table->values + arc->done / arc->length * table->width + at;
    arc->done += count;
    return count;
}

ISA_BODY void narrow(const int64_t *values, int count, int32_t *out, uint64_t *overflow) {
    uint64_t high = 0;
#pragma omp simd reduction(| : high)
    for (int i = 0; i < count; i++) {
        out[i] = (int32_t)values[i];
        high |= (uint64_t)values[i] + 0x80000000U;
    }
    *overflow |= high >> 32;
}

ISA_VARIANTS(narrow, (const int64_t *values, int count, int32_t *out, uint64_t *overflow),
             (values, count, out, overflow))

// Returns the bytes.
static int pack(const Table *table, Arc *arc, int count, Piece *piece) {
    Arc again = *arc;
    uint64_t overflow = 0;
    int64_t *values;
    for (int at = 0, run; at < count; at += run) {
        run = next_run(table, arc, count - at, &values);
        ISA_VARIANT(table->isa, narrow)(values, run, piece->narrow + at, &overflow);
    }
    for (int at = 0, run; at < count && overflow; at += run) {
        run = next_run(table, &again, count - at, &values);
        memcpy(piece->wide + at, values, run * sizeof *values);
    }
    return count * (overflow ? 8 : 4);
}

// `kept` is all ones to add to the values, and 0 to replace them.
ISA_BODY void take(const Piece *piece, bool is_wide, int at, int count, int64_t kept,
                   int64_t *restrict values) {
    for (int i = 0; i < count; i++)
        values[i] = (values[i] & kept) + (is_wide ? piece->wide[at + i] : piece->narrow[at + i]);
}

ISA_VARIANTS(take,
             (const Piece *piece, bool is_wide, int at, int count, int64_t kept, int64_t *values),
             (piece, is_wide, at, count, kept, values))

// Sends to the rank that is `shift` ahead, and receives from the one as far behind.
static void exchange(const Table *table, int shift, Arc going, Arc coming, bool is_added) {
    const Comm comm = table->comm;
    const int ahead = (comm.rank + shift) % comm.size,
              behind = (comm.rank + comm.size - shift) % comm.size;
    Piece out, in;
    while (going.done < going.end || coming.done < coming.end) {
        const int sent = (int)min_i64(going.end - going.done, PIECE_VALUES),
                  count = (int)min_i64(coming.end - coming.done, PIECE_VALUES);
        int bytes = pack(table, &going, sent, &out);
        MPI_Status status;
        MPI_Sendrecv(&out, bytes, MPI_BYTE, sent ? ahead : MPI_PROC_NULL, 0, &in, 8 * count,
                     MPI_BYTE, count ? behind : MPI_PROC_NULL, 0, comm.mpi, &status);
        MPI_Get_count(&status, MPI_BYTE, &bytes);
        for (int at = 0, run; at < count; at += run) {
            int64_t *values;
            run = next_run(table, &coming, count - at, &values);
            ISA_VARIANT(table->isa, take)(&in, bytes > 4 * count, at, run, -is_added, values);
        }
    }
}

static void scatter(const Table *table) {
    for (int held = table->comm.size, half; held > 1; held = half) {
        half = (held + 1) / 2;
        exchange(table, half, arc_of(table, half, held), arc_of(table, 0, held - half), true);
    }
    comm_count_message(table->comm, table->rows * table->width * (int64_t)sizeof(int64_t));
}

static void gather(const Table *table) {
    const int size = table->comm.size;
    int counts[32], rounds = 0;
    for (int held = size; held > 1; held = (held + 1) / 2)
        counts[rounds++] = held;
    while (rounds-- > 0) {
        const int held = counts[rounds], half = (held + 1) / 2;
        exchange(table, size - half, arc_of(table, 0, held - half), arc_of(table, half, held),
                 false);
    }
}

void comm_scatter_sums(Comm comm, int64_t *values, int rows, const int64_t *bounds) {
    scatter(&(Table){comm, isa_chosen(), values, bounds[comm.size], rows, bounds});
}

void comm_share_sums(Comm comm, int64_t *values, int64_t count) {
    if (count <= FEW_VALUES) {
        comm_reduce_all(comm, values, count, MPI_INT64_T, MPI_SUM);
        return;
    }
    const Table table = {comm, isa_chosen(), values, count, 1, NULL};
    scatter(&table);
    gather(&table);
}
