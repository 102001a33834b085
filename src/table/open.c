// Tells a file's format from its content.
#include "table/formats.h"

#include "text/unicode.h"

#include <unistd.h>

enum { FIRST_USER_BLOCK = 512, LAST_USER_BLOCK = 1 << 20 };

typedef enum { FORMAT_TEXT, FORMAT_HDF5, FORMAT_NPY, FORMAT_IDX } Format;

static const char zip_magic[] = "PK\3\4";

static const struct {
    const char *magic, *what, *pandas_reader, *advice;
} foreign_formats[] = {
    {"PAR1\x15", "a Parquet file", "read_parquet"},
    {"ARROW1", "a Feather file", "read_feather"},
    {"\xd0\xcf\x11\xe0", "an xls workbook", "read_excel"},
    {"<stata_dta>", "a Stata file", "read_stata"},
    {"MATLAB 5.0", "a MATLAB file from before v7.3", NULL, "save it with save(..., '-v7.3')"},
    {"SQLite format 3", "an SQLite database", NULL, "export it with sqlite3 -header -csv"},
    {"BZh91AY", "compressed with bzip2", NULL, "unpack it with bunzip2"},
    {"\xfd"
     "7zXZ",
     "compressed with xz", NULL, "unpack it with unxz"},
    {"\x28\xb5\x2f\xfd", "compressed with Zstandard", NULL, "unpack it with unzstd"},
    {"\x1f\x8b", "gzipped twice", NULL, "unpack it once with gunzip"},
    {"%PDF-", "a PDF document", NULL, "export the table as CSV"},
    {"RDX3\n", "an R workspace", NULL, "save the table with write.csv"},
};

bool starts_with_signature(const char *text) {
    Span start = span_of(text);
    for (int i = 0; i < LENGTH_OF(foreign_formats); i++)
        if (span_take(&start, foreign_formats[i].magic))
            return true;
    return span_take(&start, zip_magic) || span_take(&start, UTF8_BYTE_ORDER_MARK);
}

static Status refuse_foreign(const char *path, const char *what, const char *pandas_reader) {
    return REFUSE("%s is %s, which mmd_dist does not read; convert it with: python3 -c \"import "
                  "pandas; pandas.%s('%s').to_csv('table.csv', index=False)\"",
                  path, what, pandas_reader, path);
}

// A header may begin with a format's magic word, but holds no control characters.
static bool is_binary(Span start) {
    for (int i = 0; i < start.length; i++)
        if ((unsigned char)start.text[i] < ' ' &&
            !strchr("\t\r\n", start.text[i] ? start.text[i] : 1))
            return true;
    return false;
}

static Status check_not_foreign(const char *path, Span start) {
    for (int i = 0; i < LENGTH_OF(foreign_formats) && is_binary(start); i++) {
        if (!span_take(&start, foreign_formats[i].magic))
            continue;
        if (foreign_formats[i].pandas_reader)
            return refuse_foreign(path, foreign_formats[i].what, foreign_formats[i].pandas_reader);
        return REFUSE("%s is %s, which mmd_dist does not read; %s", path, foreign_formats[i].what,
                      foreign_formats[i].advice);
    }
    if (span_take(&start, "[{") || span_take(&start, "{\"") || span_take(&start, "[\n  {"))
        return refuse_foreign(path, "JSON", "read_json");
    if (!span_take(&start, zip_magic))
        return STATUS_OK;
    static const char *const workbook_parts[] = {"xl/", "docProps/", "[Content_Types]", "_rels/",
                                                 "opendocument"};
    for (int i = 0; i < LENGTH_OF(workbook_parts); i++)
        if (memmem(start.text, start.length, workbook_parts[i], strlen(workbook_parts[i])))
            return refuse_foreign(path, "a workbook such as xlsx", "read_excel");
    return REFUSE("%s is a zip or npz archive, which mmd_dist does not read; unpack it with unzip",
                  path);
}

// The signature may follow a block of the user's own, as MATLAB's does.
static Status find_hdf5(Stream *stream, bool *is_hdf5) {
    char signature[8];
    const int64_t last = min_i64(stream->size - 8, stream->is_gzipped ? 512 : LAST_USER_BLOCK);
    for (int64_t at = 0; at <= last && !*is_hdf5; at = max_i64(2 * at, FIRST_USER_BLOCK)) {
        TRY(stream_read(stream, at, sizeof signature, signature));
        *is_hdf5 = memcmp(signature, "\x89HDF\r\n\x1a\n", sizeof signature) == 0;
    }
    return STATUS_OK;
}

static Status detect(const char *file, bool names_dataset, Stream **stream, Format *format) {
    TRY(stream_open(file, stream));
    char bytes[256] = "";
    Span start = {bytes, (int)min_i64(sizeof bytes, (*stream)->size)};
    TRY(stream_read(*stream, 0, start.length, bytes));
    TRY(check_not_foreign(file, start));
    bool is_hdf5 = false;
    TRY(find_hdf5(*stream, &is_hdf5));
    if (is_hdf5 && (*stream)->is_gzipped)
        return REFUSE("%s is a gzipped HDF5 file; unpack it with gunzip", file);
    if (!is_hdf5 && is_binary(start) &&
        (span_take(&start, "\x89HD") || span_take(&start, "MATLAB 7.3")))
        return REFUSE("%s is a damaged HDF5 file; copy or save it again", file);
    if (!is_hdf5 && names_dataset)
        return REFUSE("%s is not an HDF5 file, so it has no datasets; give the path alone", file);
    const bool is_idx =
        start.length >= 4 && !bytes[0] && !bytes[1] && bytes[2] >= 8 && bytes[2] <= 14;
    *format = is_hdf5                                                    ? FORMAT_HDF5
              : is_idx                                                   ? FORMAT_IDX
              : bytes[0] == '\x93' && bytes[1] == 'N' && bytes[2] == 'U' ? FORMAT_NPY
                                                                         : FORMAT_TEXT;
    return STATUS_OK;
}

// Cuts file.h5:/dataset at the first colon that ends an existing file's name.
static const char *split_dataset(char *path) {
    if (access(path, F_OK) == 0)
        return NULL;
    for (char *colon = strchr(path, ':'); colon; colon = strchr(colon + 1, ':')) {
        *colon = '\0';
        if (access(path, F_OK) == 0)
            return colon + 1;
        *colon = ':';
    }
    return NULL;
}

Status table_open(Comm comm, const char *path, const ReadOptions *options, Table *table) {
    TRY(comm_agree(comm, table_begin(comm, path, options, table)));
    char *file = arena_printf(&table->arena, "%s", path);
    TRY(comm_agree(comm, arena_status(&table->arena)));
    const char *dataset = split_dataset(file);
    SCOPED(stream_close) Stream *stream = NULL;
    Format format = FORMAT_TEXT;
    TRY(comm_agree(comm, detect(file, dataset != NULL, &stream, &format)));
    const double identity = (double)stream->size * 4 + (int)format;
    if (comm_min(comm, identity) != comm_max(comm, identity))
        return REFUSE("%s is not the same file on every rank; put it on a shared file system",
                      file);
    if (format == FORMAT_HDF5)
        return hdf5_open(table, file, dataset);
    const bool is_gzipped = stream->is_gzipped;
    TRY(format == FORMAT_NPY   ? npy_open(table, &stream)
        : format == FORMAT_IDX ? idx_open(table, &stream)
                               : text_open(table, &stream));
    json_object_set_new(table->layout, "gzipped", json_boolean(is_gzipped));
    return STATUS_OK;
}
