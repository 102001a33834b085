#include "qp/scans.h"

enum { VECTOR_LANES = 4 };
#define TARGET
#define SCANS_NAME scans_portable

#include "qp/scans_body.h"
