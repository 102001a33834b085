// Opening one part, and scanning across parts.
#include "table/parts/parts.h"

#include "base/text.h"
#include "table/csv/records.h"
#include "table/parts/index.h"
#include "table/pieces.h"

static void close_part(Parts *parts, OpenPart *part) {
    if (parts->scanned == part) {
        scan_end(&parts->scan);
        parts->scanned = NULL;
    }
    table_close(&part->table);
    part->columns = NULL;
}

static const char *format_of(const Table *table) {
    return json_string_value(json_object_get(table->layout, "format"));
}

static Status open_file(Parts *parts, int64_t number, bool follows_model, OpenPart *part) {
    const Table *whole = parts->table;
    const PartFile *file = &parts->listing.files[number];
    close_part(parts, part);
    part->number = number;
    part->facts =
        (PartFacts){.rows = parts->metadata[number].rows, .bytes = parts->metadata[number].bytes};
    ReadOptions options = whole->rules->options;
    options.use = (ColumnUse){0};
    options.part = &part->facts;
    if (follows_model) {
        options.delimiter =
            whole->rules->delimiter == NO_DELIMITER ? '\0' : whole->rules->delimiter;
        options.header = whole->has_names ? HEADER_YES : HEADER_NO;
    }
    char path[2 * PATH_MAX];
    snprintf(path, sizeof path, "%s%s%s", file->path, parts->dataset ? ":" : "",
             parts->dataset ? parts->dataset : "");
    TRY(listing_check(file));
    const Status status = parts->open_file(comm_wrap(MPI_COMM_SELF), path, &options, &part->table);
    if (status != STATUS_OK)
        close_part(parts, part);
    return status;
}

// The part's own place if it is open, and otherwise one to open it in.
static OpenPart *place_of(Parts *parts, int64_t number) {
    OpenPart *place = &parts->open[OPEN_PARTS - 1];
    for (int i = OPEN_PARTS - 1; i >= 0; i--) {
        if (parts->open[i].table.path && parts->open[i].number == number)
            return &parts->open[i];
        place = parts->open[i].table.path ? place : &parts->open[i];
    }
    return place;
}

Status parts_open_alone(Parts *parts, int64_t number, OpenPart **part) {
    *part = place_of(parts, number);
    if ((*part)->table.path && (*part)->number == number)
        return STATUS_OK;
    return open_file(parts, number, parts->metadata[number].follows_model, *part);
}

static Status match(const Parts *parts, OpenPart *part) {
    const Table *whole = parts->table;
    Table *own = &part->table;
    const char *model = parts->listing.files[parts->model].path;
    if (!format_of(own) || !format_of(whole))
        return FAIL("out of memory opening %s", own->path);
    if (strcmp(format_of(own), format_of(whole)) != 0)
        return REFUSE("%s: the format of %s is %s, but that of %s is %s; move what is not a part, "
                      "or name the parts with a quoted glob",
                      whole->path, own->path, format_of(own), model, format_of(whole));
    if (memcmp(&own->image, &whole->image, sizeof own->image) != 0)
        return REFUSE("%s: the images in %s have another shape than those in %s", whole->path,
                      own->path, model);
    int *columns = ARENA_ARRAY(&own->arena, int, parts->stored_count);
    TRY(arena_status(&own->arena));
    // Writers give a part without rows any columns.
    if (own->rows.total > 0 || own->rules->delimiter)
        TRY(pieces_match(whole, parts->stored_count, own, model, columns));
    part->columns = columns;
    return STATUS_OK;
}

Status parts_open(Parts *parts, int64_t number, OpenPart **part) {
    Status status = parts_open_alone(parts, number, part);
    if (status == STATUS_OK && !(*part)->columns)
        status = match(parts, *part);
    if (status != STATUS_BAD_INPUT || parts->starts || !parts->table->rules->delimiter)
        return status;
    // A few lines of text may not show their dialect. If the model's is no better, the first
    // message is the clearer one.
    char message[ERROR_MESSAGE_SIZE];
    snprintf(message, sizeof message, "%s", error_message());
    parts->metadata[number].follows_model = true;
    status = open_file(parts, number, true, *part);
    if (status == STATUS_OK)
        status = match(parts, *part);
    return status == STATUS_BAD_INPUT ? REFUSE("%s", message) : status;
}

static int64_t part_of_row(const Parts *parts, int64_t row) {
    return stretch_of_place(parts->starts, parts->listing.count, row);
}

static int own_column(const Parts *parts, int column) {
    return column < parts->stored_count ? parts->scanned->columns[column] : -1;
}

// The part reads these columns as the whole table types them, whatever its own cells suggested.
static ColumnList own_list(const Parts *parts, ColumnList list, int *columns) {
    int count = 0;
    for (int i = 0; i < list.count; i++) {
        const int own = own_column(parts, list.columns[i]);
        if (own < 0)
            continue;
        Column *column = &parts->scanned->table.columns[own];
        const Column stored = *column;
        *column = parts->table->columns[list.columns[i]];
        column->name = stored.name;
        column->fits_float = stored.fits_float, column->is_half = stored.is_half;
        column->is_index = stored.is_index;
        columns[count++] = own;
    }
    return (ColumnList){count, columns};
}

static Status enter_part(Parts *parts, int64_t number, const Scan *outer) {
    scan_end(&parts->scan);
    parts->scanned = NULL;
    OpenPart *part;
    TRY(parts_open(parts, number, &part));
    if (part->table.rows.total != parts->metadata[number].rows)
        return refuse_changed(part->table.path);
    SCOPED_ARENA(scratch);
    int *numbers = ARENA_ARRAY(&scratch, int, outer->as_numbers.count);
    int *texts = ARENA_ARRAY(&scratch, int, outer->as_texts.count);
    TRY(arena_status(&scratch));
    parts->scanned = part;
    part->facts.first_row = max_i64(
        table_places_to_scan(parts->table, parts->table->comm.rank).first - parts->starts[number],
        0);
    TRY(scan_begin(&part->table, own_list(parts, outer->as_numbers, numbers),
                   own_list(parts, outer->as_texts, texts), &parts->scan));
    parts->scan.end = min_i64(outer->end, parts->starts[number + 1]) - parts->starts[number];
    parts->scan.is_verbatim = outer->is_verbatim;
    parts->scan.omits_marks = outer->omits_marks;
    parts->scan.copy = outer->copy;
    parts->scan.allows_infinity = true;
    return STATUS_OK;
}

// A column that the part lacks: a Hive folder's, or an index.
static Status fill_constant(const Parts *parts, Scan *scan, int first, int column) {
    const char *name = parts->listing.files[parts->scanned->number].name;
    HiveFolder folder;
    const bool is_named = hive_find(parts->table, name, column, &folder);
    TRY(scan_put_cell(scan, first, column, span_of(is_named ? folder.value : "")));
    const int number = scan->number_slots[column], text = scan->text_slots[column];
    const int numbers = scan->as_numbers.count, texts = scan->as_texts.count;
    for (int row = first + 1; row < first + parts->scan.count; row++) {
        if (number >= 0)
            scan->numbers[row * numbers + number] = scan->numbers[first * numbers + number];
        if (text >= 0)
            scan->texts[row * texts + text] = scan->texts[first * texts + text];
    }
    return STATUS_OK;
}

static Status copy_numbers(const Parts *parts, Scan *scan, int first) {
    const Scan *inner = &parts->scan;
    const int width = scan->as_numbers.count, own_width = inner->as_numbers.count;
    double *out = scan->numbers + first * width;
    if (width == own_width)
        memcpy(out, inner->numbers, inner->count * width * sizeof *out);
    for (int slot = 0, own_slot = 0; slot < width && width != own_width; slot++) {
        const int column = scan->as_numbers.columns[slot];
        if (own_column(parts, column) < 0) {
            TRY(fill_constant(parts, scan, first, column));
            continue;
        }
        for (int row = 0; row < inner->count; row++)
            out[row * width + slot] = inner->numbers[row * own_width + own_slot];
        own_slot++;
    }
    return STATUS_OK;
}

// The part's texts last until its next chunk, which is long enough for the rows that end ours,
// unless left-out rows split ours into several reads.
static Status copy_texts(const Parts *parts, Scan *scan, int first) {
    const Scan *inner = &parts->scan;
    const int width = scan->as_texts.count;
    for (int slot = 0, own_slot = 0; slot < width; slot++) {
        const int column = scan->as_texts.columns[slot];
        if (own_column(parts, column) < 0) {
            TRY(fill_constant(parts, scan, first, column));
            continue;
        }
        for (int row = 0; row < inner->count; row++) {
            const char **text = &scan->texts[(first + row) * width + slot];
            *text = inner->texts[row * inner->as_texts.count + own_slot];
            if (*text && (first + inner->count < scan->count || parts->table->left_out.count > 0))
                TRY(scan_keep_text(scan, span_of(*text), text));
        }
        own_slot++;
    }
    return STATUS_OK;
}

static Status read_chunk(void *state, Scan *scan) {
    Parts *parts = state;
    Scan *inner = &parts->scan;
    if (!scan->has_started)
        parts->scanned = NULL;
    for (int done = 0; done < scan->count; done += inner->count) {
        const int64_t number = part_of_row(parts, scan->first + done);
        if (!parts->scanned || parts->scanned->number != number)
            TRY(enter_part(parts, number, scan));
        TRY(scan_read_rows(inner, scan->first + done - parts->starts[number], scan->count - done));
        TRY(copy_numbers(parts, scan, done));
        TRY(copy_texts(parts, scan, done));
    }
    return STATUS_OK;
}

static void locate_row(const void *state, int64_t row, RowName *name) {
    const Parts *parts = state;
    const int64_t number = part_of_row(parts, row);
    snprintf(name->text, sizeof name->text, "%s of %s",
             text_count(row - parts->starts[number] + 1).text, parts->listing.files[number].name);
}

static void close_parts(void *state) {
    Parts *parts = state;
    scan_end(&parts->scan);
    for (int i = 0; i < OPEN_PARTS; i++)
        close_part(parts, &parts->open[i]);
}

const TableReader parts_reader = {.read_chunk = read_chunk,
                                  .close = close_parts,
                                  .settle = pending_settle,
                                  .locate_row = locate_row};
