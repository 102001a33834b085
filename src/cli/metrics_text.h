#pragma once

#include <jansson.h>

// One line from what metrics_add wrote; nothing when no row had a label.
void print_metrics(const char *title, const json_t *metrics);
