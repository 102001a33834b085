// All that touches libparquet. No exception leaves this file.
#include "table/parquet/module.h"

#include <arrow/buffer.h>
#include <arrow/c/bridge.h>
#include <arrow/io/file.h>
#include <arrow/io/memory.h>
#include <arrow/ipc/dictionary.h>
#include <arrow/ipc/reader.h>
#include <arrow/ipc/writer.h>
#include <arrow/record_batch.h>
#include <arrow/table.h>
#include <arrow/util/base64.h>
#include <arrow/util/float16.h>
#include <arrow/util/key_value_metadata.h>
#include <parquet/arrow/reader.h>
#include <parquet/arrow/schema.h>
#include <parquet/column_writer.h>
#include <parquet/file_writer.h>
#include <parquet/statistics.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <fcntl.h>

struct ParquetDecoder {
    std::unique_ptr<parquet::arrow::FileReader> reader;
    std::unique_ptr<arrow::RecordBatchReader> batches;
    ArrowSchema schema{};
    std::vector<char> is_empty;
    std::vector<int64_t> group_starts{0};
};

namespace {

constexpr int64_t BATCH_BYTES = 32 << 20, GROUP_BYTES = 64 << 20, GROUP_ROWS = 1 << 17;
constexpr int64_t DICTIONARY_BYTES = 1 << 15, MAGIC_BYTES = 4;
constexpr const char *SCHEMA_KEY = "ARROW:schema";

// Passes a file's bytes on, but for those that it is told to drop.
struct Sink : arrow::io::OutputStream {
    // NOLINTBEGIN(misc-non-private-member-variables-in-classes): the encoder steers it.
    ParquetPlan plan;
    int64_t position = 0;
    bool is_dropping = false;
    // NOLINTEND(misc-non-private-member-variables-in-classes)

    explicit Sink(const ParquetPlan &of) : plan(of) {
    }
    arrow::Status Write(const void *data, int64_t bytes) override {
        if (!is_dropping)
            plan.write(plan.context, data, bytes);
        position += bytes;
        return arrow::Status::OK();
    }
    arrow::Result<int64_t> Tell() const override {
        return position;
    }
    arrow::Status Close() override {
        return arrow::Status::OK();
    }
    bool closed() const override {
        return false;
    }
};

} // namespace

struct ParquetEncoder {
    std::shared_ptr<Sink> sink;
    std::shared_ptr<arrow::KeyValueMetadata> metadata;
    std::shared_ptr<parquet::WriterProperties> properties;
    std::shared_ptr<parquet::schema::GroupNode> root;
    parquet::SchemaDescriptor schema;
    std::unique_ptr<parquet::FileMetaDataBuilder> footer;
    std::unique_ptr<parquet::ParquetFileWriter> piece; // as if it were a whole file
    parquet::RowGroupWriter *group = nullptr;
    int64_t group_bytes = 0;
    std::string description;
};

namespace {

// Much of libparquet reports everything as a failure to read, and only its words tell.
bool says_unsupported(const char *text) {
    return std::ranges::any_of(
        std::array{"not yet implemented", "not implemented", "not supported", "unsupported",
                   "not built", "unknown encoding"},
        [text](const char *words) { return strcasestr(text, words) != nullptr; });
}

// Turns a function that throws into one of the interface.
template <auto work> struct Guard;
template <typename... Arguments, void (*work)(Arguments...)> struct Guard<work> {
    static bool call(Arguments... arguments, ParquetError *error) {
        try {
            work(arguments...);
            return true;
        } catch (const std::exception &thrown) {
            const auto *status = dynamic_cast<const parquet::ParquetStatusException *>(&thrown);
            error->is_out_of_memory =
                status ? status->status().IsOutOfMemory()
                       : dynamic_cast<const std::bad_alloc *>(&thrown) != nullptr;
            snprintf(error->text, sizeof error->text, "%s",
                     status ? status->status().message().c_str() : thrown.what());
            error->is_unsupported =
                (status && status->status().IsNotImplemented()) || says_unsupported(error->text);
            return false;
        }
    }
};

// Counts the rows, which the footer states three times over, and finds the empty columns.
void count_groups(ParquetDecoder &decoder) {
    const auto file = decoder.reader->parquet_reader()->metadata();
    const auto &fields = decoder.reader->manifest().schema_fields;
    for (const auto &field : fields)
        decoder.is_empty.push_back(field.is_leaf());
    for (int g = 0; g < file->num_row_groups(); g++) {
        const auto group = file->RowGroup(g);
        const int64_t rows = group->num_rows(), start = decoder.group_starts.back();
        bool agrees = rows >= 0 && rows <= file->num_rows() - start;
        for (size_t f = 0; f < fields.size() && agrees; f++) {
            if (!fields[f].is_leaf())
                continue;
            const auto chunk = group->ColumnChunk(fields[f].column_index);
            agrees = chunk->num_values() == rows;
            const auto counts = decoder.is_empty[f] ? chunk->encoded_statistics() : nullptr;
            if (rows > 0)
                decoder.is_empty[f] =
                    counts && counts->has_null_count && counts->null_count == rows;
        }
        if (!agrees)
            throw parquet::ParquetException("its counts of rows disagree");
        decoder.group_starts.push_back(start + rows);
    }
    if (decoder.group_starts.back() != file->num_rows())
        throw parquet::ParquetException("its counts of rows disagree");
}

std::string encode_schema(const arrow::Schema &schema) {
    PARQUET_ASSIGN_OR_THROW(const auto bytes, arrow::ipc::SerializeSchema(schema));
    return arrow::util::base64_encode(std::string_view(*bytes));
}

// The Arrow schema that the file's writer stored, or null.
std::shared_ptr<arrow::Schema> stored_schema(const parquet::FileMetaData &file) {
    const auto &metadata = file.key_value_metadata();
    const int place = metadata ? metadata->FindKey(SCHEMA_KEY) : -1;
    if (place < 0)
        return nullptr;
    // Later versions of Arrow wrap the text in a Result.
    PARQUET_ASSIGN_OR_THROW(
        auto bytes, arrow::Result<std::string>(arrow::util::base64_decode(metadata->value(place))));
    arrow::io::BufferReader input(arrow::Buffer::FromString(std::move(bytes)));
    arrow::ipc::DictionaryMemo memo;
    PARQUET_ASSIGN_OR_THROW(auto schema, arrow::ipc::ReadSchema(&input, &memo));
    return schema->num_fields() == file.schema()->group_node()->field_count() ? schema : nullptr;
}

bool is_dictionary(const arrow::Field &field) {
    return field.type()->id() == arrow::Type::DICTIONARY;
}

// libparquet gives UUIDs and intervals as bare bytes, categories of numbers as numbers, and any
// text that is read as codes as a dictionary.
std::shared_ptr<arrow::Schema> annotated_schema(parquet::arrow::FileReader &reader,
                                                const arrow::Schema *stored) {
    std::shared_ptr<arrow::Schema> schema;
    PARQUET_THROW_NOT_OK(reader.GetSchema(&schema));
    auto fields = schema->fields();
    const auto &manifest = reader.manifest();
    for (size_t f = 0; f < fields.size(); f++) {
        if (!manifest.schema_fields[f].is_leaf() ||
            fields[f]->type()->id() == arrow::Type::EXTENSION)
            continue;
        const auto note = [&](const char *key, const char *value) {
            fields[f] = fields[f]->WithMergedMetadata(arrow::key_value_metadata({key}, {value}));
        };
        const auto &type =
            *manifest.descr->Column(manifest.schema_fields[f].column_index)->logical_type();
        if (type.is_UUID() || type.is_interval())
            note("ARROW:extension:name", type.is_UUID() ? "arrow.uuid" : "parquet.interval");
        const bool is_category = stored && is_dictionary(*stored->field(int(f)));
        if (is_category != is_dictionary(*fields[f]))
            note(ARROW_CATEGORY_KEY, is_category ? "yes" : "no");
    }
    return arrow::schema(fields, schema->metadata());
}

// libparquet cannot make codes of these, to which a full dictionary falls back in version 2.
bool has_deltas(const parquet::ColumnChunkMetaData &chunk) {
    return std::ranges::any_of(chunk.encodings(), [](auto encoding) {
        return encoding == parquet::Encoding::DELTA_BYTE_ARRAY ||
               encoding == parquet::Encoding::DELTA_LENGTH_BYTE_ARRAY;
    });
}

// It would try to for a dictionary of the stored schema, so those are made plain in its footer.
void read_deltas_plainly(const parquet::FileMetaData &file, const arrow::Schema &stored) {
    auto fields = stored.fields();
    for (int f = 0; f < stored.num_fields(); f++) {
        if (!is_dictionary(*fields[f]))
            continue;
        const int column = file.schema()->ColumnIndex(*file.schema()->group_node()->field(f));
        for (int g = 0; g < file.num_row_groups() && column >= 0 && is_dictionary(*fields[f]); g++)
            if (has_deltas(*file.RowGroup(g)->ColumnChunk(column)))
                fields[f] = fields[f]->WithType(
                    static_cast<const arrow::DictionaryType &>(*fields[f]->type()).value_type());
    }
    if (fields != stored.fields())
        PARQUET_THROW_NOT_OK(
            std::const_pointer_cast<arrow::KeyValueMetadata>(file.key_value_metadata())
                ->Set(SCHEMA_KEY, encode_schema(arrow::Schema(fields, stored.metadata()))));
}

// Text is read as codes, which is much faster, if it is stored so throughout. Every batch brings
// the dictionary, which must therefore be small.
bool is_coded_text(const parquet::FileMetaData &file, int column) {
    if (!file.schema()->Column(column)->logical_type()->is_string())
        return false;
    for (int g = 0; g < file.num_row_groups(); g++) {
        const auto group = file.RowGroup(g);
        const auto chunk = group->ColumnChunk(column);
        if (!chunk->has_dictionary_page() || has_deltas(*chunk) ||
            chunk->data_page_offset() > chunk->dictionary_page_offset() + DICTIONARY_BYTES)
            return false;
        for (const auto &pages : chunk->encoding_stats())
            if (pages.page_type != parquet::PageType::DICTIONARY_PAGE &&
                pages.encoding == parquet::Encoding::PLAIN)
                return false;
    }
    return true;
}

void open_file(int descriptor, ParquetDecoder **opened, ParquetFooter *described) {
    ParquetDecoder &decoder = *(*opened = new ParquetDecoder);
    // Without a buffered stream, a whole column of a row group would be held.
    parquet::ReaderProperties pages;
    pages.enable_buffered_stream();
    pages.set_page_checksum_verification(true);
    parquet::ArrowReaderProperties arrays(/*use_threads=*/false);
    arrays.set_pre_buffer(false);
    // Spark's timestamps, such as the year 9999 for "never", overflow as nanoseconds.
    arrays.set_coerce_int96_timestamp_unit(arrow::TimeUnit::MICRO);
    PARQUET_ASSIGN_OR_THROW(auto file,
                            arrow::io::ReadableFile::Open(fcntl(descriptor, F_DUPFD_CLOEXEC, 0)));
    parquet::arrow::FileReaderBuilder builder;
    PARQUET_THROW_NOT_OK(builder.Open(file, pages));
    const auto footer = builder.raw_reader()->metadata();
    const auto stored = stored_schema(*footer);
    if (stored)
        read_deltas_plainly(*footer, *stored);
    for (int column = 0; column < footer->num_columns(); column++)
        arrays.set_read_dictionary(column, is_coded_text(*footer, column));
    PARQUET_ASSIGN_OR_THROW(decoder.reader, builder.properties(arrays)->Build());
    count_groups(decoder);
    PARQUET_THROW_NOT_OK(
        arrow::ExportSchema(*annotated_schema(*decoder.reader, stored.get()), &decoder.schema));
    *described = {.schema = &decoder.schema,
                  .is_empty = decoder.is_empty.data(),
                  .group_count = static_cast<int>(decoder.group_starts.size()) - 1,
                  .group_starts = decoder.group_starts.data()};
}

// Batches need a page and a dictionary of every column at once. In a short and wide row group those
// take several times the room of the cells, so it is decoded whole, a column at a time.
void read_by_columns(ParquetDecoder &decoder, int group, const std::vector<int> &leaves) {
    arrow::FieldVector fields;
    arrow::ChunkedArrayVector columns;
    for (const int leaf : leaves) {
        PARQUET_ASSIGN_OR_THROW(const auto one, decoder.reader->ReadRowGroup(group, {leaf}));
        fields.push_back(one->field(0));
        columns.push_back(one->column(0));
    }
    const auto table = arrow::Table::Make(arrow::schema(fields), columns);
    PARQUET_THROW_NOT_OK(table->Validate());
    decoder.batches = std::make_unique<arrow::TableBatchReader>(table);
}

void start_group(ParquetDecoder *decoder, int group, const int *fields, int count) {
    decoder->batches.reset();
    const auto described = decoder->reader->parquet_reader()->metadata()->RowGroup(group);
    std::vector<int> leaves;
    double row_bytes = 0;
    bool has_short_columns = described->num_rows() <= GROUP_ROWS;
    for (int i = 0; i < count; i++) {
        leaves.push_back(decoder->reader->manifest().schema_fields[fields[i]].column_index);
        const auto chunk = described->ColumnChunk(leaves.back());
        const auto bytes = chunk->total_uncompressed_size();
        has_short_columns &= chunk->type() < parquet::Type::BYTE_ARRAY ||
                             decoder->reader->properties().read_dictionary(leaves.back());
        row_bytes += std::max(8.0, double(bytes) / double(described->num_rows()));
    }
    if (has_short_columns && row_bytes * double(described->num_rows()) > BATCH_BYTES)
        return read_by_columns(*decoder, group, leaves);
    decoder->reader->set_batch_size(int64_t(std::clamp(BATCH_BYTES / row_bytes, 64.0, 32768.0)));
    PARQUET_ASSIGN_OR_THROW(decoder->batches,
                            decoder->reader->GetRecordBatchReader({group}, leaves));
}

void next_batch(ParquetDecoder *decoder, ArrowArray *out) {
    PARQUET_ASSIGN_OR_THROW(const auto batch, decoder->batches->Next());
    if (!batch || batch->num_rows() == 0)
        throw parquet::ParquetException("a row group has fewer rows than the footer says");
    PARQUET_THROW_NOT_OK(batch->Validate());
    PARQUET_THROW_NOT_OK(arrow::ExportRecordBatch(*batch, out));
}

void stop_group(ParquetDecoder *decoder) {
    decoder->batches.reset();
}

void close_file(ParquetDecoder *decoder) {
    if (decoder && decoder->schema.release)
        decoder->schema.release(&decoder->schema);
    delete decoder;
}

std::shared_ptr<arrow::DataType> type_of(const char *format) {
    ArrowSchema schema{};
    schema.format = format;
    schema.release = [](ArrowSchema *released) { released->release = nullptr; };
    PARQUET_ASSIGN_OR_THROW(auto type, arrow::ImportType(&schema));
    return type;
}

std::shared_ptr<arrow::KeyValueMetadata> metadata_of(const char *const *pairs) {
    auto metadata = std::make_shared<arrow::KeyValueMetadata>();
    for (; pairs && *pairs; pairs += 2)
        metadata->Append(pairs[0], pairs[1]);
    return metadata;
}

// Gives the column's Parquet type, and the Arrow field that records what Parquet's types cannot.
parquet::schema::NodePtr node_of(const ParquetColumn &column,
                                 const parquet::WriterProperties &properties,
                                 std::shared_ptr<arrow::Field> &field) {
    using parquet::LogicalType;
    const auto type = type_of(column.format);
    const auto metadata = metadata_of(column.metadata);
    const auto extension = metadata->Get("ARROW:extension:name").ValueOr("");
    field = arrow::field(column.name, type);
    parquet::schema::NodePtr node;
    if (extension == "arrow.uuid" || extension == "parquet.interval")
        node = parquet::schema::PrimitiveNode::Make(
            column.name, parquet::Repetition::OPTIONAL,
            extension == "arrow.uuid" ? LogicalType::UUID() : LogicalType::Interval(),
            parquet::Type::FIXED_LEN_BYTE_ARRAY, type->byte_width());
    else
        PARQUET_THROW_NOT_OK(parquet::arrow::FieldToNode(
            field, properties, *parquet::default_arrow_writer_properties(), &node));
    if (column.codes && extension.empty())
        field = field->WithType(arrow::dictionary(type_of(column.codes), type));
    if (metadata->size() > 0 && extension != "parquet.interval")
        field = field->WithMetadata(metadata);
    return node;
}

void create_file(const ParquetPlan *plan, ParquetEncoder **created) {
    ParquetEncoder &encoder = *(*created = new ParquetEncoder);
    parquet::WriterProperties::Builder properties;
    properties.compression(arrow::Compression::SNAPPY);
    properties.enable_page_checksum()->disable_write_page_index()->disable_dictionary();
    for (int c = 0; c < plan->column_count; c++)
        if (plan->columns[c].codes || strcmp(plan->columns[c].format, "u") == 0)
            properties.enable_dictionary(plan->columns[c].name);
    encoder.properties = properties.build();
    parquet::schema::NodeVector nodes;
    arrow::FieldVector fields(plan->column_count);
    nodes.reserve(plan->column_count);
    for (int c = 0; c < plan->column_count; c++)
        nodes.push_back(node_of(plan->columns[c], *encoder.properties, fields[c]));
    encoder.metadata = metadata_of(plan->metadata);
    encoder.metadata->Append(SCHEMA_KEY, encode_schema(arrow::Schema(fields, encoder.metadata)));
    encoder.sink = std::make_shared<Sink>(*plan);
    encoder.root = std::static_pointer_cast<parquet::schema::GroupNode>(
        parquet::schema::GroupNode::Make("schema", parquet::Repetition::REQUIRED, nodes));
    encoder.schema.Init(encoder.root);
    encoder.footer = parquet::FileMetaDataBuilder::Make(&encoder.schema, encoder.properties);
}

// Starts a piece if none is open, and a row group if the last is full.
void make_room(ParquetEncoder &encoder) {
    if (!encoder.piece) {
        encoder.sink->position = 0;
        encoder.sink->is_dropping = true;
        encoder.piece =
            parquet::ParquetFileWriter::Open(encoder.sink, encoder.root, encoder.properties);
        encoder.sink->is_dropping = false;
    }
    if (!encoder.group || encoder.group->num_rows() >= GROUP_ROWS ||
        encoder.group_bytes >= GROUP_BYTES) {
        encoder.group = encoder.piece->AppendBufferedRowGroup();
        encoder.group_bytes = 0;
    }
}

template <typename Stored, typename Convert>
void add_cells(ParquetEncoder &encoder, int column, const ParquetCells &cells, Convert convert) {
    const std::vector<int16_t> levels(cells.is_present, cells.is_present + cells.count);
    const auto values = std::make_unique<typename Stored::c_type[]>(cells.count);
    for (int row = 0, used = 0; row < cells.count; row++)
        if (cells.is_present[row])
            values[used++] = convert(row);
    encoder.group_bytes += cells.count * int64_t(sizeof values[0]);
    static_cast<parquet::TypedColumnWriter<Stored> *>(encoder.group->column(column))
        ->WriteBatch(cells.count, levels.data(), nullptr, values.get());
}

template <typename Stored>
void add_numbers(ParquetEncoder &encoder, int column, const ParquetCells &cells) {
    using Value = typename Stored::c_type;
    if (cells.integers)
        add_cells<Stored>(encoder, column, cells,
                          [&](int row) { return Value(cells.integers[row]); });
    else
        add_cells<Stored>(encoder, column, cells,
                          [&](int row) { return Value(cells.numbers[row]); });
}

// A decimal is big-endian here, and only as wide as its precision needs.
void add_fixed_bytes(ParquetEncoder &encoder, int column, const ParquetCells &cells) {
    const auto &described = *encoder.schema.Column(column);
    const int width = described.type_length();
    const bool is_decimal = described.logical_type()->is_decimal();
    std::vector<uint8_t> stored(size_t(cells.count) * width);
    add_cells<parquet::FLBAType>(encoder, column, cells, [&](int row) {
        uint8_t *out = stored.data() + size_t(row) * width;
        if (cells.numbers)
            arrow::util::Float16::FromDouble(cells.numbers[row]).ToLittleEndian(out);
        else
            memcpy(out, cells.bytes[row].start, std::min(width, cells.bytes[row].length));
        if (is_decimal)
            std::reverse(out, out + width);
        return parquet::FLBA(out);
    });
    encoder.group_bytes += int64_t(stored.size());
}

void add_column(ParquetEncoder *encoder, int column, const ParquetCells *cells) {
    using namespace parquet;
    if (column == 0)
        make_room(*encoder);
    switch (encoder->schema.Column(column)->physical_type()) {
    case Type::BOOLEAN:
        return add_numbers<BooleanType>(*encoder, column, *cells);
    case Type::INT32:
        return add_numbers<Int32Type>(*encoder, column, *cells);
    case Type::INT64:
        return add_numbers<Int64Type>(*encoder, column, *cells);
    case Type::FLOAT:
        return add_numbers<FloatType>(*encoder, column, *cells);
    case Type::DOUBLE:
        return add_numbers<DoubleType>(*encoder, column, *cells);
    case Type::FIXED_LEN_BYTE_ARRAY:
        return add_fixed_bytes(*encoder, column, *cells);
    default:
        return add_cells<ByteArrayType>(*encoder, column, *cells, [&](int row) {
            encoder->group_bytes += cells->bytes[row].length;
            return ByteArray(std::string_view(cells->bytes[row].start, cells->bytes[row].length));
        });
    }
}

void end_piece(ParquetEncoder *encoder, const char **description, int64_t *size) {
    encoder->description.clear();
    if (encoder->group) {
        encoder->group->Close();
        encoder->sink->is_dropping = true;
        encoder->piece->Close();
        PARQUET_ASSIGN_OR_THROW(const auto out, arrow::io::BufferOutputStream::Create());
        parquet::WriteMetaDataFile(*encoder->piece->metadata(), out.get());
        PARQUET_ASSIGN_OR_THROW(const auto bytes, out->Finish());
        encoder->description = bytes->ToString();
    }
    encoder->group = nullptr;
    encoder->piece.reset();
    *description = encoder->description.data();
    *size = int64_t(encoder->description.size());
}

void list_chunk(const parquet::ColumnChunkMetaData &chunk, int64_t shift,
                parquet::ColumnChunkMetaDataBuilder &out) {
    std::map<parquet::Encoding::type, int32_t> dictionary_pages, data_pages;
    for (const auto &pages : chunk.encoding_stats())
        (pages.page_type == parquet::PageType::DICTIONARY_PAGE ? dictionary_pages
                                                               : data_pages)[pages.encoding] =
            pages.count;
    if (const auto statistics = chunk.statistics())
        out.SetStatistics(statistics->Encode());
    const bool has_dictionary = chunk.has_dictionary_page();
    out.Finish(chunk.num_values(), has_dictionary ? chunk.dictionary_page_offset() + shift : 0, -1,
               chunk.data_page_offset() + shift, chunk.total_compressed_size(),
               chunk.total_uncompressed_size(), has_dictionary,
               has_dictionary && data_pages.contains(parquet::Encoding::PLAIN), dictionary_pages,
               data_pages);
}

void list_piece(ParquetEncoder *encoder, const char *description, int64_t size, int64_t offset) {
    const auto piece = parquet::ReadMetaData(std::make_shared<arrow::io::BufferReader>(
        std::make_shared<arrow::Buffer>(std::string_view(description, size))));
    for (int g = 0; g < piece->num_row_groups(); g++) {
        const auto group = piece->RowGroup(g);
        parquet::RowGroupMetaDataBuilder *out = encoder->footer->AppendRowGroup();
        out->set_num_rows(group->num_rows());
        for (int c = 0; c < group->num_columns(); c++)
            list_chunk(*group->ColumnChunk(c), offset - MAGIC_BYTES, *out->NextColumnChunk());
        out->Finish(group->total_byte_size());
    }
}

void write_footer(ParquetEncoder *encoder) {
    encoder->sink->is_dropping = false;
    parquet::WriteFileMetaData(*encoder->footer->Finish(encoder->metadata), encoder->sink.get());
}

// An open piece closes itself, and must not write then.
void destroy_file(ParquetEncoder *encoder) {
    if (encoder && encoder->sink)
        encoder->sink->is_dropping = true;
    delete encoder;
}

} // namespace

extern "C" __attribute__((visibility("default"))) const ParquetModule mmd_dist_parquet_module = {
    .version = MMD_DIST_VERSION,
    .open = Guard<open_file>::call,
    .start = Guard<start_group>::call,
    .next = Guard<next_batch>::call,
    .stop = stop_group,
    .close = close_file,
    .create = Guard<create_file>::call,
    .add = Guard<add_column>::call,
    .end_piece = Guard<end_piece>::call,
    .list_piece = Guard<list_piece>::call,
    .write_footer = Guard<write_footer>::call,
    .destroy = destroy_file,
};
