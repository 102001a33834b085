// Formats that we do not read, and the way from each to one that we do.
#include "table/formats.h"

#include "text/unicode.h"

typedef struct {
    const char *magic, *what;
    const char *advice; // or the name of pandas' reader, which starts with read_
} Foreign;

static const char zip_magic[] = "PK\3\4";

static const Foreign binary_formats[] = {
    {"ARROW1", "a Feather file", "read_feather"},
    {"\xd0\xcf\x11\xe0", "an xls workbook", "read_excel"},
    {"<stata_dta>", "a Stata file", "read_stata"},
    {"MATLAB 5.0", "a MATLAB file from before v7.3", "save it with save(..., '-v7.3')"},
    {"SQLite format 3", "an SQLite database", "export it with sqlite3 -header -csv"},
    {"BZh91AY", "compressed with bzip2", "unpack it with bunzip2"},
    {"\3757zXZ", "compressed with xz", "unpack it with unxz"},
    {"\x28\xb5\x2f\xfd", "compressed with Zstandard", "unpack it with unzstd"},
    {"\x1f\x8b", "gzipped twice", "unpack it once with gunzip"},
    {"%PDF-", "a PDF document", "export the table as CSV"},
    {"RDX3\n", "an R workspace", "save the table with write.csv"},
};

static const Foreign json = {"", "JSON", "read_json"};
static const Foreign workbook = {zip_magic, "a workbook such as xlsx", "read_excel"};
static const Foreign archive = {zip_magic, "a zip or npz archive", "unpack it with unzip"};

bool starts_with_signature(const char *text) {
    Span start = span_of(text);
    for (int i = 0; i < LENGTH_OF(binary_formats); i++)
        if (span_take(&start, binary_formats[i].magic))
            return true;
    return span_take(&start, "PAR1\x15") || span_take(&start, zip_magic) ||
           span_take(&start, UTF8_BYTE_ORDER_MARK);
}

bool is_binary(Span start) {
    for (int i = 0; i < start.length; i++)
        if ((unsigned char)start.text[i] < ' ' &&
            !strchr("\t\r\n", start.text[i] ? start.text[i] : 1))
            return true;
    return false;
}

static const Foreign *recognise(Span start) {
    for (int i = 0; i < LENGTH_OF(binary_formats) && is_binary(start); i++)
        if (span_take(&start, binary_formats[i].magic))
            return &binary_formats[i];
    if (span_take(&start, "[{") || span_take(&start, "{\"") || span_take(&start, "[\n  {"))
        return &json;
    if (!span_take(&start, zip_magic))
        return NULL;
    static const char *const workbook_parts[] = {"xl/", "docProps/", "[Content_Types]", "_rels/",
                                                 "opendocument"};
    for (int i = 0; i < LENGTH_OF(workbook_parts); i++)
        if (memmem(start.text, start.length, workbook_parts[i], strlen(workbook_parts[i])))
            return &workbook;
    return &archive;
}

static bool probe(const TableSource *source) {
    return recognise(source->start) != NULL;
}

static Status refuse(Table *table, const TableSource *source) {
    const Foreign *found = recognise(source->start);
    const char *advice = found->advice;
    if (strncmp(advice, "read_", 5) == 0)
        advice = arena_printf(&table->arena,
                              "convert it with: python3 -c \"import pandas; "
                              "pandas.%s('%s').to_csv('table.csv', index=False)\"",
                              advice, source->path);
    return REFUSE("%s is %s, which mmd_dist does not read; %s", source->path, found->what,
                  advice ? advice : "export the table as CSV");
}

const TableFormat foreign_format = {.probe = probe, .open = refuse, .has_datasets = true};
