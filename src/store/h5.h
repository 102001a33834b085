// What reading and writing HDF5 share.
#pragma once

#include "base/error.h"
#include "store/array.h"

#include <hdf5.h>
#include <stdbool.h>

// Closes an identifier of any kind. Zero and negative ones are left alone.
void h5_close(hid_t *id);
#define SCOPED_H5 SCOPED(h5_close) hid_t

// Stops HDF5 printing its error stack, for this thread.
void h5_silence(void);

// The innermost reason on HDF5's error stack. Ask before the next HDF5 call.
const char *h5_reason(void);

// A property list for the default driver with file locks off: many cluster file systems lack them.
hid_t h5_unlocked_access(void);

// The type of an array's elements, which the caller closes.
hid_t h5_value_type(ArrayShape shape);

// Reads indices [first, first + count) of one axis, and the whole of the others. Returns NULL, or
// the reason why it failed.
const char *h5_read_slab(hid_t dataset, hid_t type, int axis, int64_t first, int64_t count,
                         void *values);

// False unless the attribute exists and holds one value.
bool h5_read_attribute(hid_t object, const char *name, hid_t type, void *value);

// A kind of file that we write. Readers accept every version up to the current one.
typedef struct {
    const char *name; // "weights", "model", ...
    int version;
} FileFormat;
