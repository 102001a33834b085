// What all pages share: the style, the verdict and warnings above the plots, and the settings
// below.
#pragma once

#include "report/html.h"
#include "run/run.h"

void page_begin(FILE *out, const Run *run, const char *title);
void page_end(FILE *out, const Run *run);

// The two halves of page_begin, for a page that puts its answer between them.
void page_header(FILE *out, const Run *run, const char *title);
void page_verdict(FILE *out, const Run *run);

// A row of headline figures.
typedef struct {
    const char *title;
    ShortText figure; // an empty one is left out
} Tile;

void page_tiles(FILE *out, const Tile *tiles, int count);

// `how_to_read` is markup. The figures that follow sit side by side where there is room.
void section_begin(FILE *out, const char *title, const char *how_to_read, ...) PRINTF_LIKE(3);
void section_end(FILE *out);

// `title` is not yet escaped, and may be NULL.
void figure_begin(FILE *out, const char *title);
void figure_end(FILE *out);
