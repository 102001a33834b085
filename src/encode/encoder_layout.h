// What fitting an encoder and loading one share.
#pragma once

#include "encode/encoder.h"

// Local. Places and names the features, with offset 0 and scale 1, once each source has its name,
// type and levels, and an `indicator` that is not negative if it needs one.
Status encoder_lay_out(Encoder *encoder);
