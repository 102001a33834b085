// Each rank encodes its own row groups, and rank 0 lists them all in the footer.
#include "table/writer_formats.h"

#include "comm/rows.h"
#include "store/ordered_output.h"
#include "table/parquet/columns.h"
#include "table/parquet/load.h"

#include <stdlib.h>

typedef struct {
    const ParquetModule *module;
    ParquetEncoder *encoder;
    OrderedOutput output;
    const char *metadata[9];
    CellConversion *conversions; // by column
    CellRoom room;
    bool has_failed;
    ParquetError error;
} ParquetWriter;

// Precedes the description of a piece on its way to rank 0.
typedef struct {
    int64_t offset, size;
} PieceHeader;

static void write_bytes(void *output, const void *data, int64_t bytes) {
    ordered_write(output, data, bytes);
}

static Status agree(const TableWriter *writer) {
    const ParquetWriter *p = writer->state;
    return comm_agree(writer->job->comm,
                      p->has_failed ? FAIL("cannot write %s: %s", writer->plan.path, p->error.text)
                                    : STATUS_OK);
}

static void describe_file(TableWriter *writer, const ParquetColumn *columns, const char **pairs) {
    const TablePlan *plan = &writer->plan;
    const char *pandas = parquet_pandas_metadata(plan, columns, &writer->arena);
    if (pandas)
        *pairs++ = "pandas", *pairs++ = pandas;
    *pairs++ = "format";
    *pairs++ = arena_printf(&writer->arena, "mmd_dist %s", plan->format.name);
    *pairs++ = "format_version";
    *pairs++ = arena_printf(&writer->arena, "%d", plan->format.version);
    json_t *stamped = json_pack("{s:s}", "program_version", MMD_DIST_VERSION);
    json_object_update(stamped, (json_t *)plan->provenance);
    char *provenance = json_dumps(stamped, JSON_COMPACT);
    json_decref(stamped);
    if (provenance) {
        *pairs++ = "provenance";
        *pairs = arena_printf(&writer->arena, "%s", provenance);
    }
    free(provenance);
}

static Status create(TableWriter *writer) {
    const TablePlan *plan = &writer->plan;
    ParquetWriter *p = writer->state = ARENA_ARRAY(&writer->arena, ParquetWriter, 1);
    ParquetColumn *columns = ARENA_ARRAY(&writer->arena, ParquetColumn, plan->column_count);
    CellConversion *conversions = ARENA_ARRAY(&writer->arena, CellConversion, plan->column_count);
    TRY(arena_status(&writer->arena));
    TRY(parquet_load(plan->path, &p->module));
    p->conversions = conversions;
    for (int c = 0; c < plan->column_count; c++)
        columns[c] = parquet_describe(&plan->columns[c], c, &writer->arena, &conversions[c]);
    describe_file(writer, columns, p->metadata);
    TRY(arena_status(&writer->arena));
    const ParquetPlan file = {.column_count = plan->column_count,
                              .columns = columns,
                              .metadata = p->metadata,
                              .write = write_bytes,
                              .context = &p->output};
    p->has_failed = !p->module->create(&file, &p->encoder, &p->error);
    return STATUS_OK;
}

static Status begin(TableWriter *writer) {
    const Comm comm = writer->job->comm;
    TRY(comm_agree(comm, create(writer)));
    TRY(agree(writer));
    ParquetWriter *p = writer->state;
    TRY(ordered_begin(comm, writer->plan.path, &p->output));
    return ordered_end_part(&p->output, "PAR1", comm.rank == 0 ? 4 : 0, NULL);
}

static bool add_column(TableWriter *writer, int c, Cells cells, int count) {
    ParquetWriter *p = writer->state;
    SCOPED_ARENA(scratch);
    const ParquetCells converted = parquet_convert(&writer->plan.columns[c], &p->conversions[c],
                                                   cells, count, &p->room, &scratch);
    if (arena_status(&scratch) == STATUS_OK)
        return p->module->add(p->encoder, c, &converted, &p->error);
    p->error = (ParquetError){.text = "out of memory"};
    return false;
}

static void add(TableWriter *writer, int64_t count, const Cells *cells) {
    ParquetWriter *p = writer->state;
    for (int64_t first = 0; first < count; first += SCAN_BLOCK_ROWS) {
        for (int c = 0; c < writer->plan.column_count && !p->has_failed; c++) {
            const Cells rest = {cell_at(&writer->plan.columns[c], cells[c], first),
                                cells[c].stride};
            p->has_failed =
                !add_column(writer, c, rest, (int)min_i64(SCAN_BLOCK_ROWS, count - first));
        }
    }
}

static Status list_pieces(TableWriter *writer, PieceHeader header, const char *description) {
    const Comm comm = writer->job->comm;
    ParquetWriter *p = writer->state;
    SCOPED_ARENA(scratch);
    const int64_t size = header.size > 0 ? (int64_t)sizeof header + header.size : 0;
    const RowRange sent = {comm_sum_i64(comm, size), comm_sum_below(comm, size), size};
    const RowRange received = {sent.total, 0, comm.rank == 0 ? sent.total : 0};
    char *own = ARENA_ARRAY(&scratch, char, sizeof header + header.size);
    char *all = ARENA_ARRAY(&scratch, char, received.count);
    TRY(comm_agree(comm, arena_status(&scratch)));
    memcpy(mempcpy(own, &header, sizeof header), description, header.size);
    TRY(rows_redistribute(comm, 1, sent, own, received, all));
    for (int64_t at = 0; at < received.count && !p->has_failed; at += sizeof header + header.size) {
        memcpy(&header, all + at, sizeof header);
        p->has_failed = !p->module->list_piece(p->encoder, all + at + sizeof header, header.size,
                                               header.offset, &p->error);
    }
    return agree(writer);
}

static Status end_part(TableWriter *writer) {
    ParquetWriter *p = writer->state;
    PieceHeader header = {0};
    const char *description = "";
    p->has_failed =
        p->has_failed || !p->module->end_piece(p->encoder, &description, &header.size, &p->error);
    TRY(agree(writer));
    TRY(ordered_end_part(&p->output, "", 0, &header.offset));
    return list_pieces(writer, header, description);
}

static Status commit(TableWriter *writer) {
    ParquetWriter *p = writer->state;
    p->has_failed = writer->job->comm.rank == 0 && !p->module->write_footer(p->encoder, &p->error);
    TRY(agree(writer));
    return output_commit(&p->output.file, writer->plan.set);
}

static void discard(void *state) {
    ParquetWriter *p = state;
    if (p->module)
        p->module->destroy(p->encoder);
    ordered_discard(&p->output);
}

const WriterFormat parquet_writer = {.ending = ".parquet",
                                     .begin = begin,
                                     .add = add,
                                     .end_part = end_part,
                                     .commit = commit,
                                     .discard = discard};
