// What fitting an encoder and loading one share.
#pragma once

#include "encode/encoder.h"

// Local. Places and names the features, once each source is complete but for its place among them,
// and has an `indicator` that is not negative if it needs one.
Status encoder_lay_out(Encoder *encoder);
