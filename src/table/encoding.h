// Which encoding a table's text is read in. A byte-order mark decides. Otherwise --encoding is for
// text that is not UTF-8, so that one flag serves a pair of which only one table needs it.
#pragma once

#include "table/table.h"

// Collective. Makes the table's stream give UTF-8 or a refusal, and names the encoding in its
// layout.
Status table_decode_stream(Table *table);

// Local. Rewrites the names that are not UTF-8, or refuses them.
Status table_decode_names(Table *table);

// Local. Replaces a name by a copy in UTF-8, in the table's arena.
Status table_transcode_name(Table *table, const char *encoding, const char **name);
