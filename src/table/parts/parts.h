// A folder or a glob of part files, as one table. Each part is a table of its own, which one rank
// opens alone. Functions are local unless they say otherwise.
#pragma once

#include "table/parts/listing.h"
#include "table/reader.h"

#include <limits.h>

// A rank's first few parts stay open for later scans, and the others take turns in the last place.
enum { OPEN_PARTS = 8 };

typedef struct {
    int64_t number; // in the listing
    Table table;    // closed while its path is NULL
    int *columns;   // for each stored column of the whole: the part's own, or -1
    PartFacts facts;
} OpenPart;

// What the rank that first read a part found. All ranks add these up.
typedef struct {
    int64_t rows, bytes;   // as in PartFacts
    int64_t follows_model; // it is read with the model's delimiter and header
} PartMetadata;

typedef struct {
    Table *table;
    TableOpener *open_file;
    Listing listing;
    const char *skipped; // names the files that are no parts, or NULL
    const char *dataset; // of each part, or NULL
    int64_t model;       // the part whose columns the others must have
    int stored_count;    // of columns that are in the files; those of Hive folders follow them
    PartMetadata *metadata;
    int64_t *starts; // each part's first row, and then the total; NULL until all are counted
    OpenPart open[OPEN_PARTS];
    OpenPart *scanned; // the part that `scan` is in, or NULL
    Scan scan;
} Parts;

// Collective. Takes the files that are no parts out of the listing, or refuses them.
Status parts_sift(Parts *parts);

// Opens a part as it describes itself, unless it is open already.
Status parts_open_alone(Parts *parts, int64_t number, OpenPart **part);

// The same for a part that must have the table's format and columns.
Status parts_open(Parts *parts, int64_t number, OpenPart **part);

extern const TableReader parts_reader;

// Once the rows are counted: refuses two parts of the same bytes, whatever their names.
Status parts_refuse_twins(const Parts *parts);

// A folder named key=value, as Hive and Spark make them. Both are decoded, and a null is empty.
typedef struct {
    char key[NAME_MAX + 1], value[NAME_MAX + 1];
} HiveFolder;

// Moves `name` past its next such folder. False when there is none.
bool hive_next(const char **name, HiveFolder *folder);

// Finds the folder for one of the table's columns.
bool hive_find(const Table *table, const char *name, int column, HiveFolder *folder);
