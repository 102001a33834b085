// Text on its way into a page. Whatever comes from a table or a command line goes through here.
#pragma once

#include "base/text.h"
#include "store/json.h"

#include <stdio.h>

enum { LONGEST_NAME = 60 };

// Returned by value, so that `html_name(name).text` can be a printf argument.
typedef struct {
    char text[6 * LONGEST_NAME + 8];
} Escaped;

// Safe in an element and in a quoted attribute. Text of more than `max_characters` loses its
// middle, since names often differ only at their ends. NULL is empty.
void html_put(FILE *out, const char *text, int max_characters);
Escaped html_name(const char *text);
