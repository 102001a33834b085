#include "table/formats.h"

Status text_open(Table *table, Stream **stream) {
    (void)stream;
    return REFUSE("%s: delimited text is not read yet", table->path);
}
