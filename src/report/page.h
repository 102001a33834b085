// The tiles, sections and figures that a page is laid out in.
#pragma once

#include "base/text.h"
#include "report/html.h"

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
