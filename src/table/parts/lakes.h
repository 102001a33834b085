// Folders in which only a log tells the live files from the dead. Both functions are local.
#pragma once

#include "table/parts/listing.h"

// Refuses a file that lies anywhere inside a Delta Lake, Hudi or Iceberg table.
Status lakes_refuse(const Listing *listing);

// Sets the `role` of the files that the commit markers of Databricks disown.
Status lakes_find_uncommitted(Listing *listing);
