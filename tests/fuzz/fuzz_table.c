// Gives any bytes to the table readers that are ours: text, gzip, .npy and IDX. Beyond what the
// sanitizers find, a file that opens must read to its end, and survive a copy through our CSV.
#include "encode/frame.h"
#include "table/cells/cell.h"
#include "table/writer.h"
#include "text/span.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

int LLVMFuzzerInitialize(int *count, char ***words);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static int descriptor;
static char path[64], copy_path[PATH_MAX];

int LLVMFuzzerInitialize(int *count, char ***words) {
    MPI_Init(count, words);
    descriptor = memfd_create("input", 0);
    snprintf(path, sizeof path, "/proc/self/fd/%d", descriptor);
    snprintf(copy_path, sizeof copy_path, "/dev/shm/mmd_dist-fuzz-%d.csv", (int)getpid());
    return 0;
}

static void require_at(int line, bool condition) {
    if (!condition) {
        fprintf(stderr, "line %d failed; last message: %s\n", line, error_message());
        abort();
    }
}
#define require(condition) require_at(__LINE__, condition)

// A model must read its own training file as it did in training.
static void encode_again(const Job *job, const Table *table, const Encoder *encoder,
                         const RowMatrix *expected) {
    SCOPED(encoder_release) Encoder loaded = {0};
    SCOPED(table_close) Table again = {0};
    SCOPED_ARENA(arena);
    json_t *json = encoder_to_json(encoder);
    require(encoder_from_json(json, path, &loaded) == STATUS_OK);
    json_decref(json);
    Frame found;
    if (table_open(job->comm, path, &(ReadOptions){.known = &loaded.reading}, &again) ==
            STATUS_OK &&
        frame_read_new(job, &loaded, &again, &arena, &found) == STATUS_OK && !again.remark &&
        !table->remark)
        require(found.cells.rows.total == table->rows.total &&
                memcmp(found.cells.values, expected->values,
                       sizeof(float) * table->rows.total * found.cells.width) == 0);
}

static void encode(const Job *job, const Table *table, EncoderPurpose purpose) {
    SCOPED(encoder_release) Encoder encoder = {0};
    SCOPED_ARENA(arena);
    Frame frame;
    Status status = encoder_fit(job, table, table, &(EncoderOptions){.purpose = purpose}, &encoder);
    if (status == STATUS_OK)
        status = frame_read(job, &encoder, table, &arena, &frame);
    if (status == STATUS_OK && purpose == ENCODE_FOR_MODEL &&
        table->rules->options.header_lines == 0)
        encode_again(job, table, &encoder, &frame.cells);
    // That refusal would mean that the two passes read a cell differently.
    Span message = span_of(error_message());
    const bool has_changed = span_take(&message, path) && span_take(&message, " changed while");
    require(status == STATUS_OK || (status == STATUS_BAD_INPUT && !has_changed));
}

static void copy(const Job *job, const Table *table, bool reads_back) {
    SCOPED(scan_end) Scan scan = {0};
    SCOPED(table_writer_discard) TableWriter writer = {0};
    SCOPED(table_close) Table again = {0};
    SCOPED_ARENA(arena);
    OutputColumn *columns = ARENA_ARRAY(&arena, OutputColumn, table->column_count);
    Cells *cells = ARENA_ARRAY(&arena, Cells, table->column_count);
    require(scan_begin_all(table, &scan) == STATUS_OK);
    table_columns_of_scan(&scan, columns, cells);
    const TablePlan plan = {copy_path, .total_rows = table->rows.total,
                            .column_count = table->column_count, .columns = columns};
    if (reads_back) {
        require(table_writer_begin(job, &plan, &writer) == STATUS_OK);
        table_writer_begin_part(&writer, table->rows.count);
    }
    while (scan_next(&scan)) {
        for (int i = 0; i < scan.count * scan.as_numbers.count; i++)
            require(
                !table->columns[scan.as_numbers.columns[i % scan.as_numbers.count]].fits_float ||
                isnan(scan.numbers[i]) || (float)scan.numbers[i] == scan.numbers[i]);
        // The HDF5 writer relies on this bound.
        for (int i = 0; i < scan.count * scan.as_texts.count; i++)
            require(!scan.texts[i] ||
                    (int)strlen(scan.texts[i]) <=
                        table->columns[scan.as_texts.columns[i % scan.as_texts.count]].longest);
        if (reads_back)
            table_writer_add(&writer, scan.count, cells);
    }
    require(scan_status(&scan) == STATUS_OK);
    if (!reads_back)
        return;
    require(table_writer_end_part(&writer) == STATUS_OK &&
            table_writer_commit(&writer) == STATUS_OK);
    const ReadOptions plain = {
        .delimiter = ',', .header = HEADER_YES, .has_skip_lines = true, .header_lines = 1};
    require(table_open(job->comm, copy_path, &plain, &again) == STATUS_OK);
    require(again.rows.total == table->rows.total ||
            (again.remark && strstr(again.remark, "repeat")));
    unlink(copy_path);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    require(ftruncate(descriptor, 0) == 0 && pwrite(descriptor, data, size, 0) == (ssize_t)size);
    const Job job = {.comm = comm_wrap(MPI_COMM_SELF)};
    // The size picks the options, so that the corpus stays a set of ordinary files.
    const ReadOptions options = {.decimal = size % 7 < 3 ? (DecimalMark)(size % 7) : DECIMAL_AUTO,
                                 .date_order = (DateOrder)(size % 3),
                                 .header_lines = size % 11 == 0 ? 2 : 0,
                                 .missing_words = {size % 5 == 0, (const char *[]){"-1"}}};
    SCOPED(table_close) Table table = {0};
    const Status status = table_open(job.comm, path, &options, &table);
    require(status != STATUS_FAILED);
    if (status == STATUS_OK) {
        copy(&job, &table, size % 8 == 0);
        encode(&job, &table, (EncoderPurpose)(size % 2));
    }
    return 0;
}
