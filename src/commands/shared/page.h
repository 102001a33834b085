// What all pages share: the style, the verdict and warnings above the plots, and the settings
// below.
#pragma once

#include "commands/shared/run.h"
#include "report/page.h"

void page_begin(FILE *out, const Run *run, const char *title);
void page_end(FILE *out, const Run *run);

// The two halves of page_begin, for a page that puts its answer between them.
void page_header(FILE *out, const Run *run, const char *title);
void page_verdict(FILE *out, const Run *run);
