// IDX, the format of MNIST: two zeros, a type, a rank, the sizes and the values, all big-endian.
#include "table/array/raw_array.h"
#include "table/formats.h"

enum { FIRST_TYPE = 8 };

static Status read_header(Table *table, Stream *stream) {
    static const Element types[] = {{.kind = ELEMENT_UNSIGNED, .bytes = 1},
                                    {.kind = ELEMENT_SIGNED, .bytes = 1},
                                    {0},
                                    {.kind = ELEMENT_SIGNED, .bytes = 2},
                                    {.kind = ELEMENT_SIGNED, .bytes = 4},
                                    {.kind = ELEMENT_FLOAT, .bytes = 4},
                                    {.kind = ELEMENT_FLOAT, .bytes = 8}};
    unsigned char header[20] = {0};
    TRY(stream_read(stream, 0, min_i64(sizeof header, stream->size), header));
    const int type = header[2] - FIRST_TYPE, rank = header[3], length = 4 + 4 * rank;
    if (type < 0 || type >= LENGTH_OF(types) || types[type].bytes == 0 || stream->size < length)
        return REFUSE("%s starts like an IDX file, but its header is damaged or cut short; copy it "
                      "again",
                      table->path);
    int64_t sizes[4] = {0};
    for (int i = 0; i < 16 && i < 4 * rank; i++)
        sizes[i / 4] = sizes[i / 4] << 8 | header[4 + i];
    TRY(table_shape_as_array(table, rank, sizes));
    TRY(raw_array_begin(table, length, "idx"));
    Element element = types[type];
    element.is_swapped = element.bytes > 1 && __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__;
    binary_lay_out_matrix(table, (Field){.element = element}, false);
    return raw_array_check_size(table);
}

static bool probe(const TableSource *source) {
    const char *bytes = source->start.text;
    return source->start.length >= 4 && !bytes[0] && !bytes[1] && bytes[2] >= 8 && bytes[2] <= 14;
}

static Status open_idx(Table *table, const TableSource *source) {
    TRY(comm_agree(table->comm, read_header(table, source->stream)));
    return binary_finish(table);
}

const TableFormat idx_format = {.probe = probe, .open = open_idx};
