#include "report/page.h"

#include <stdarg.h>

void page_tiles(FILE *out, const Tile *tiles, int count) {
    fputs("<dl class=\"tiles\">", out);
    for (const Tile *tile = tiles; tile < tiles + count; tile++)
        if (tile->figure.text[0])
            fprintf(out, "<div><dt>%s</dt><dd>%s</dd></div>", tile->title, tile->figure.text);
    fputs("</dl>\n", out);
}

void section_begin(FILE *out, const char *title, const char *how_to_read, ...) {
    fprintf(out, "<section><h2>%s</h2><p class=\"how\">", title);
    va_list arguments;
    va_start(arguments, how_to_read);
    vfprintf(out, how_to_read, arguments);
    va_end(arguments);
    fputs("</p><div class=\"panels\">\n", out);
}

void section_end(FILE *out) {
    fputs("</div></section>\n", out);
}

void figure_begin(FILE *out, const char *title) {
    fputs("<figure>", out);
    if (title)
        fprintf(out, "<figcaption><bdi>%s</bdi></figcaption>", html_name(title).text);
}

void figure_end(FILE *out) {
    fputs("</figure>\n", out);
}
