#include "cli/metrics_text.h"

#include "base/numbers.h"
#include "base/text.h"
#include "store/json.h"

#include <math.h>

void print_metrics(const char *title, const json_t *metrics) {
    static const char *const names[][2] = {
        {"rmse", "RMSE"},         {"mse", "MSE"}, {"mae", "MAE"},          {"r2", "R2"},
        {"accuracy", "accuracy"}, {"auc", "AUC"}, {"log_loss", "log loss"}};
    const double rows = json_number_at(metrics, "rows");
    if (!(rows > 0))
        return;
    printf("%s (%s labelled rows)", title, text_count((int64_t)rows).text);
    const char *separator = ":";
    for (int i = 0; i < LENGTH_OF(names); i++) {
        const double value = json_number_at(metrics, names[i][0]);
        if (!isnan(value)) {
            printf("%s %s %.4g", separator, names[i][1], value);
            separator = ",";
        }
    }
    putchar('\n');
}
