// Every dataset that we store carries the CRC-32 of its values in an attribute. A CRC is linear, so
// ranks that each see some of the bytes find the same one as a single rank that sees them all.
#pragma once

#include "comm/partition.h"
#include "store/array.h"

#include <hdf5.h>

#define VALUES_CHECKSUM "crc32"

// Continues `checksum`, which starts at 0, over more bytes.
uint32_t checksum_add(uint32_t checksum, const void *data, int64_t bytes);

// Texts that are pointers count without their terminators.
uint32_t checksum_of_array(ArrayShape shape, const void *values);

// What a stretch with this checksum adds, by exclusive or, to that of a whole which ends
// `bytes_after` later.
uint32_t checksum_within_whole(uint32_t checksum, int64_t bytes_after);

// Collective. Joins the ranks' contributions to each of several wholes.
void checksums_join(Comm comm, uint32_t *checksums, int64_t count);

// Refuses a dataset whose attribute holds another checksum. One with no such attribute passes: it
// is from release 0.1, or its owner has edited it.
Status checksum_require(const char *path, hid_t dataset, const char *attribute, uint32_t checksum);
