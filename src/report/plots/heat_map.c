#include "report/plots/plots.h"

#include "base/numbers.h"

#include <math.h>
#include <string.h>

enum { SHADES = 63, BLANK = SHADES }; // the middle shade is a factor of 1

enum { LEVEL_PIXELS = 13, SIDE_PIXELS = 260 };
enum { LETTER_PIXELS = 7, CAPITAL_PIXELS = 10, LONGEST_LABEL = 20 };

// The least width of a number's axis, and the room in the narrowest panel.
enum { NUMBER_PIXELS = 180, PANEL_PIXELS = 266 };

// From blue through grey to vermilion, which colour-blind readers can tell apart. None is white.
static void fill_palette(uint8_t palette[SHADES + 1][3]) {
    static const double stops[5][3] = {
        {8, 48, 107}, {66, 146, 198}, {226, 226, 226}, {240, 140, 60}, {150, 35, 4}};
    for (int shade = 0; shade < SHADES; shade++) {
        const double place = 4.0 * shade / (SHADES - 1);
        const int stop = (int)fmin(place, 3);
        for (int k = 0; k < 3; k++)
            palette[shade][k] = (uint8_t)lrint(
                stops[stop][k] + (place - stop) * (stops[stop + 1][k] - stops[stop][k]));
    }
    memset(palette[BLANK], 255, 3);
}

// A guess at the longest label. The style sheet cuts one that is longer.
static int label_pixels(const HeatAxis *axis) {
    int64_t longest = 0;
    for (int k = 0; k < axis->label_count; k++) {
        int64_t pixels = 0;
        for (const char *at = axis->labels[k]; *at; at++)
            pixels += (*at >= 'A' && *at <= 'Z') || *at == 'm' || *at == 'w' ? CAPITAL_PIXELS
                                                                             : LETTER_PIXELS;
        longest = max_i64(longest, pixels);
    }
    return 10 + (int)min_i64(longest + 2, (int64_t)LETTER_PIXELS * (LONGEST_LABEL - 2));
}

static void put_labels(FILE *out, const HeatAxis *axis, const char *direction, const char *side) {
    fprintf(out, "<div class=\"%s%s\">", direction, axis->is_turned ? " turned" : "");
    for (int k = 0; k < axis->label_count; k++) {
        fprintf(out, "<span style=\"%s:%.2f%%\" title=\"%s\"><bdi>", side, axis->places[k],
                html_name(axis->labels[k]).text);
        html_put(out, axis->labels[k], LONGEST_LABEL);
        fputs("</bdi></span>", out);
    }
    fputs("</div>", out);
}

static void draw_key(FILE *out, const HeatMap *map, const uint8_t *palette) {
    uint8_t shades[SHADES];
    for (int shade = 0; shade < SHADES; shade++)
        shades[shade] = (uint8_t)shade;
    fputs("<div class=\"key\">", out);
    plot_shades(out, (ShadedPicture){1, SHADES, SHADES + 1, shades, palette}, "Colour key");
    fputs("<svg height=\"1\">", out);
    draw_x_axis(out, &(Axis){AXIS_LOG, 1 / map->limit, map->limit, map->key_title}, PLOT_ROOM,
                false);
    fputs("</svg></div>\n", out);
}

static int least_width(const HeatAxis *x) {
    return x->has_levels ? LEVEL_PIXELS * x->pixels : NUMBER_PIXELS;
}

bool heat_map_is_wide(const HeatMap *map) {
    return least_width(map->x) + label_pixels(map->y) > PANEL_PIXELS;
}

void plot_heat_map(FILE *out, const HeatMap *map) {
    const HeatAxis *x = map->x, *y = map->y;
    uint8_t palette[SHADES + 1][3], shades[MAX_HEAT_PIXELS * MAX_HEAT_PIXELS];
    fill_palette(palette);
    for (int row = 0; row < y->pixels; row++) {
        for (int k = 0; k < x->pixels; k++) {
            const double share = map->logarithms[row * x->pixels + k] / log(map->limit);
            shades[(y->pixels - 1 - row) * x->pixels + k] =
                isnan(share) ? BLANK : (uint8_t)lrint((clip(share, -1, 1) + 1) * (SHADES - 1) / 2);
        }
    }
    const int height = y->has_levels ? (int)max_i64((int64_t)LEVEL_PIXELS * y->pixels,
                                                    min_i64(SIDE_PIXELS, 40 * (int64_t)y->pixels))
                                     : SIDE_PIXELS;
    fprintf(out,
            "<div class=\"unit\"><bdi>%s</bdi></div><div class=\"heat\" "
            "style=\"grid-template:%dpx %dpx/%dpx minmax(%dpx,%dpx)\">",
            html_name(y->title).text, height, x->is_turned ? label_pixels(x) : 24, label_pixels(y),
            least_width(x), (int)fmax(least_width(x), 1.4 * SIDE_PIXELS));
    put_labels(out, y, "up", "bottom");
    plot_shades(out, (ShadedPicture){y->pixels, x->pixels, SHADES + 1, shades, palette[0]},
                map->description);
    put_labels(out, x, "along", "left");
    fprintf(out, "<p><bdi>%s</bdi></p></div>", html_name(x->title).text);
    draw_key(out, map, palette[0]);
}
