#include "estimate/estimates.h"

#include <stdio.h>

ShortText estimate_text(const Estimate *estimate, double figure, bool is_signed) {
    const bool is_share = estimate->outcome->is_share;
    const double scale = is_share ? 100 : 1, size = scale * fabs(estimate->value);
    const double precision = scale * estimate->se > 1e-5 * size ? scale * estimate->se : size / 100;
    const int decimals = precision > 0 ? (int)fmax(1 - floor(log10(precision)), 0) : 1;
    ShortText out = {"-"};
    figure *= scale;
    if (isnan(figure))
        return out;
    if (decimals > 7 || fabs(figure) > 1e11)
        snprintf(out.text, sizeof out.text, is_signed ? "%+.4g" : "%.4g", figure);
    else
        snprintf(out.text, sizeof out.text, is_signed ? "%+.*f%s" : "%.*f%s", decimals,
                 fabs(figure) < 0.5 * pow(10, -decimals) ? 0 : figure, is_share ? "%" : "");
    return out;
}

EstimateLabel estimate_label(const Estimate *estimate) {
    EstimateLabel label;
    if (isnan(estimate->quantile))
        snprintf(label.text, sizeof label.text, "%s", estimate->outcome->name);
    else
        snprintf(label.text, sizeof label.text, "%.1000s@%g", estimate->outcome->name,
                 estimate->quantile);
    return label;
}
