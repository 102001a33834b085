// Formats that we do not read, and the way from each to one that we do.
#include "table/formats.h"

#include "text/number_text.h"
#include "text/unicode.h"

typedef struct {
    const char *magic, *what;
    const char *advice;
    const char *frame; // instead: Python that reads the file named p into the pandas frame f
} Foreign;

#define BY_PANDAS(reader) .frame = "f = pandas." reader "(p)"

static const char zip_magic[] = "PK\3\4";

static const char unpickle[] =
    "if you trust it, load it in Python and save it with to_csv or numpy.save";

static const Foreign binary_formats[] = {
    {"ARROW1", "a Feather file", BY_PANDAS("read_feather")},
    {"ORC\n", "an ORC file", BY_PANDAS("read_orc")},
    {"Obj\1", "an Avro file",
     .frame = "import fastavro; f = pandas.DataFrame(fastavro.reader(open(p, 'rb')))"},
    {"\xd0\xcf\x11\xe0", "an xls workbook", BY_PANDAS("read_excel")},
    {"<stata_dta>", "a Stata file", BY_PANDAS("read_stata")},
    {"r\2\1", "a Stata file", BY_PANDAS("read_stata")},
    {"s\2\1", "a Stata file", BY_PANDAS("read_stata")},
    {"$FL2", "an SPSS file", BY_PANDAS("read_spss")},
    {"$FL3", "an SPSS file", BY_PANDAS("read_spss")},
    {"\x80\4\x95", "a Python pickle", .advice = unpickle},
    {"\x80\5\x95", "a Python pickle", .advice = unpickle},
    {"\x80\2c", "a Python pickle", .advice = unpickle},
    {"\x80\3c", "a Python pickle", .advice = unpickle},
    {"\xff\xff\xff\xff", "an Arrow stream",
     .frame = "import pyarrow; f = pyarrow.ipc.open_stream(p).read_pandas()"},
    {"CDF\1", "a classic NetCDF file", .advice = "convert it to HDF5 with nccopy -k nc4"},
    {"CDF\2", "a classic NetCDF file", .advice = "convert it to HDF5 with nccopy -k nc4"},
    {"MATLAB 5.0", "a MATLAB file from before v7.3", .advice = "save it with save(..., '-v7.3')"},
    {"SQLite format 3", "an SQLite database", .advice = "export it with sqlite3 -header -csv"},
    {"BZh", "compressed with bzip2", .advice = "unpack it with bunzip2"},
    {"\3757zXZ", "compressed with xz", .advice = "unpack it with unxz"},
    {"\x28\xb5\x2f\xfd", "compressed with Zstandard", .advice = "unpack it with unzstd"},
    {"\4\"M\x18", "compressed with LZ4", .advice = "unpack it with unlz4"},
    {"\x1f\x8b", "gzipped twice", .advice = "unpack it once with gunzip"},
    {"7z\xbc\xaf", "a 7z archive", .advice = "unpack it with 7z x"},
    {"Rar!\x1a", "a RAR archive", .advice = "unpack it with unrar x"},
    {"%PDF-", "a PDF document", .advice = "export the table as CSV"},
    {"RDX2\n", "an R workspace", .advice = "save the table with write.csv"},
    {"RDX3\n", "an R workspace", .advice = "save the table with write.csv"},
    {"\x89PNG", "a PNG image", .advice = "stack the images in one .npy file"},
    {"\xff\xd8\xff", "a JPEG image", .advice = "stack the images in one .npy file"},
};

static const Foreign text_formats[] = {
    {"%%MatrixMarket", "a Matrix Market file",
     .frame =
         "import scipy.io, scipy.sparse; f = "
         "pandas.DataFrame(scipy.sparse.coo_matrix(scipy.io.mmread(p)).toarray()).add_prefix('x')"},
    {"HEADER RECORD*******LIB", "a SAS transport file",
     .frame = "f = pandas.read_sas(p, format='xport', encoding='latin-1')"},
    {"SIMPLE  =  ", "a FITS file",
     .frame = "import astropy.table; f = astropy.table.Table.read(p).to_pandas()"},
    {"version https://git-lfs", "a Git LFS pointer", .advice = "fetch the file with git lfs pull"},
    {"<?xml", "XML", BY_PANDAS("read_xml")},
    {"<!doctype html", "a web page", .advice = "download the table's own file"},
    {"<html", "a web page", .advice = "download the table's own file"},
};

static const Foreign json = {.what = "JSON", BY_PANDAS("read_json")};
static const Foreign json_lines = {.what = "JSON Lines",
                                   .frame = "f = pandas.read_json(p, lines=True)"};
static const Foreign workbook = {.what = "a workbook such as xlsx", BY_PANDAS("read_excel")};
static const Foreign archive = {.what = "a zip or npz archive", .advice = "unpack it with unzip"};
static const Foreign tar = {.what = "a tar archive", .advice = "unpack it with tar -xf"};
static const Foreign rds = {.what = "an R object", .advice = "save the table with write.csv"};
static const Foreign sas = {
    .what = "a SAS file", .frame = "f = pandas.read_sas(p, format='sas7bdat', encoding='latin-1')"};
static const Foreign markdown = {.what = "a Markdown table",
                                 .advice = "delete the line of dashes under its names"};
static const Foreign arff = {
    .what = "an ARFF file",
    .frame =
        "import scipy.io.arff; f = pandas.DataFrame(scipy.io.arff.loadarff(p)[0]).apply(lambda c: "
        "c.str.decode('utf-8') if c.dtype == object else c)"};
static const Foreign svmlight = {
    .what = "an SVMlight or LIBSVM file",
    .frame = "import sklearn.datasets; x, y = sklearn.datasets.load_svmlight_file(p); f = "
             "pandas.DataFrame(x.toarray()).add_prefix('x').assign(label=y)"};

bool starts_with_signature(const char *text) {
    Span start = span_of(text);
    // The end of the header's line would complete a signature such as ORC's.
    for (int i = 0; i < LENGTH_OF(binary_formats); i++)
        if (strncmp(text, binary_formats[i].magic, strcspn(binary_formats[i].magic, "\n")) == 0)
            return true;
    for (int i = 0; i < LENGTH_OF(text_formats); i++)
        if (strncasecmp(text, text_formats[i].magic, strlen(text_formats[i].magic)) == 0)
            return true;
    return text[0] == '{' || text[0] == '%' || text[0] == '@' || span_take(&start, "PAR1\x15") ||
           span_take(&start, zip_magic) || span_take(&start, UTF8_BYTE_ORDER_MARK);
}

bool is_binary(Span start) {
    for (int i = 0; i < start.length; i++)
        if ((unsigned char)start.text[i] < ' ' &&
            !strchr("\t\r\n", start.text[i] ? start.text[i] : 1))
            return true;
    return false;
}

static bool holds_at(Span start, int offset, const char *bytes, int count) {
    return start.length >= offset + count && memcmp(start.text + offset, bytes, count) == 0;
}

static const Foreign *recognise_binary(Span start) {
    for (int i = 0; i < LENGTH_OF(binary_formats); i++)
        if (span_take(&start, binary_formats[i].magic))
            return &binary_formats[i];
    if (span_take(&start, zip_magic)) {
        static const char *const parts[] = {"xl/", "docProps/", "[Content_Types]", "_rels/",
                                            "opendocument"};
        for (int i = 0; i < LENGTH_OF(parts); i++)
            if (memmem(start.text, start.length, parts[i], strlen(parts[i])))
                return &workbook;
        return &archive;
    }
    return holds_at(start, 257, "ustar", 5)             ? &tar
           : holds_at(start, 0, "X\n\0\0\0", 5)         ? &rds
           : holds_at(start, 12, "\xc2\xea\x81\x60", 4) ? &sas
                                                        : NULL;
}

// A label, and then pairs such as 7:0.25 whose indices rise. Times such as 12:30 are no such pairs.
static bool is_svmlight(const char *line) {
    int pairs = 0, clocks = 0;
    double value, last = -1;
    line += strspn(line, "+-0123456789.,eE");
    while (is_blank(*line)) {
        line += strspn(line, " \t");
        const Span pair = {line, (int)strcspn(line, " \t\r\n")};
        const int colon = (int)strspn(line, "0123456789"), rest = pair.length - colon - 1;
        line += pair.length;
        if (pair.length == 0 || pair.text[0] == '#' || !*line)
            break;
        if (strncmp(pair.text, "qid:", 4) == 0)
            continue;
        double index;
        if (pair.text[colon] != ':' || !number_parse((Span){pair.text, colon}, &index) ||
            index <= last || !number_parse((Span){pair.text + colon + 1, rest}, &value))
            return false;
        last = index;
        pairs++;
        clocks += colon <= 2 && rest == 2 && is_digit(pair.text[colon + 1]) &&
                  is_digit(pair.text[colon + 2]) && value < 60;
    }
    return pairs > clocks;
}

static const char *skip_comments(const char *text, char mark) {
    text += strspn(text, " \t\r\n");
    while (*text == mark) {
        text += strcspn(text, "\r\n");
        text += strspn(text, " \t\r\n");
    }
    return text;
}

// Its second line is such as |---|:--:|.
static bool is_markdown(const char *text) {
    const char *line = text + strcspn(text, "\n");
    line += *line != '\0';
    const size_t length = strcspn(line, "\r\n");
    return strspn(line, "|-: ") == length && memchr(line, '|', length) &&
           memmem(line, length, "---", 3);
}

static const Foreign *recognise_text(const char *text) {
    text += strncmp(text, UTF8_BYTE_ORDER_MARK, 3) == 0 ? 3 : 0;
    text += strspn(text, " \t\r\n");
    for (int i = 0; i < LENGTH_OF(text_formats); i++)
        if (strncasecmp(text, text_formats[i].magic, strlen(text_formats[i].magic)) == 0)
            return &text_formats[i];
    const char second = text[0] ? text[1 + strspn(text + 1, " \t\r\n")] : '\0';
    if ((text[0] == '{' && second == '"') || (text[0] == '[' && (second == '{' || second == '['))) {
        const char *end = text + strcspn(text, "\r\n");
        const bool is_whole_line =
            text[0] == '{' && end[-1] == '}' && end[strspn(end, "\r\n")] == '{';
        return is_whole_line ? &json_lines : &json;
    }
    if (text[0] == '|' && is_markdown(text))
        return &markdown;
    const char *first = skip_comments(text, '%');
    if (strncasecmp(first, "@relation", 9) == 0 && is_blank(first[9]))
        return &arff;
    // A row of zeros has no pairs.
    first = skip_comments(text, '#');
    for (int line = 0; line < 8 && strspn(first, "+-0123456789. ") == strcspn(first, "\r\n");
         line++)
        first = skip_comments(first + strcspn(first, "\r\n"), '#');
    return is_svmlight(first) ? &svmlight : NULL;
}

static const Foreign *recognise(const TableSource *source) {
    const Foreign *found = is_binary(source->start) ? recognise_binary(source->start) : NULL;
    char text[1 << 15] = ""; // an ARFF file may start with pages of comments
    if (!found && stream_read(source->stream, 0, min_i64(sizeof text - 1, source->stream->size),
                              text) == STATUS_OK)
        found = recognise_text(text);
    return found;
}

static bool probe(const TableSource *source) {
    return recognise(source) != NULL;
}

static Status refuse(Table *table, const TableSource *source) {
    const Foreign *found = recognise(source);
    if (!found)
        return REFUSE("%s changed during the run; run again once nothing writes to it",
                      table->path);
    if (found->advice)
        return REFUSE("%s is %s, which mmd_dist does not read; %s", source->path, found->what,
                      found->advice);
    // The path stands in a Python string inside the shell's double quotes.
    char path[ERROR_MESSAGE_SIZE / 2], *out = path;
    for (const char *at = source->path; *at && out + 5 < path + sizeof path; at++)
        out += sprintf(out, strchr("'\"\\$`!", *at) ? "\\x%02x" : "%c", *at);
    *out = '\0';
    return REFUSE("%s is %s, which mmd_dist does not read; %sconvert it with: python3 -c \"import "
                  "pandas; p = '%s'; %s; f.to_csv('table.csv', index=False)\"",
                  source->path, found->what,
                  source->stream->is_gzipped ? "unpack it with gunzip, and " : "", path,
                  found->frame);
}

const TableFormat foreign_format = {.probe = probe, .open = refuse, .has_datasets = true};
