#include "cli/print/print.h"

#include "base/numbers.h"
#include "report/leaders.h"

static void print_missing_pixels(const json_t *rates, const json_t *image) {
    static const char *const tables[] = {"train", "masked", "test"};
    const double pixels =
        json_number_value(json_array_get(image, 0)) * json_number_value(json_array_get(image, 1));
    printf("\nMissing pixels:");
    for (int t = 0; t < LENGTH_OF(tables); t++) {
        double sum = 0;
        for (size_t i = 0; i < json_array_size(rates); i++)
            sum += json_number_at(json_array_get(rates, i), tables[t]);
        printf("%s %s %.1f%%", t > 0 ? "," : "", tables[t], 100 * sum / pixels);
    }
    putchar('\n');
}

void print_missing_rates(const json_t *summary) {
    const json_t *rates = json_object_get(summary, "missing_rates");
    const json_t *image = json_object_get(json_object_get(summary, "settings"), "image");
    const int count = (int)json_array_size(rates);
    if (count > 0 && image)
        print_missing_pixels(rates, image);
    if (count == 0 || image)
        return;
    Leaders widest = {.max = 10};
    for (int i = 0; i < count; i++) {
        const json_t *rate = json_array_get(rates, i);
        leaders_offer(&widest, i,
                      fabs(json_number_at(rate, "test") - json_number_at(rate, "train")));
    }
    printf("\nMissing cells\n");
    print_label("column", "", "");
    printf(" %8s %8s %8s\n", "train", "masked", "test");
    for (int line = 0; line < widest.count; line++) {
        const json_t *rate = json_array_get(rates, widest.items[line]);
        print_label(json_text_at(rate, "column"), "", "");
        printf(" %7.1f%% %7.1f%% %7.1f%%\n", 100 * json_number_at(rate, "train"),
               100 * json_number_at(rate, "masked"), 100 * json_number_at(rate, "test"));
    }
    if (count > widest.count)
        printf("  and %d more; --json lists them all\n", count - widest.count);
}
