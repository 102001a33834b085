// Dates and times to and from seconds since 1970. A time without a zone is taken as UTC.
#pragma once

#include "text/span.h"

enum { TIME_TEXT_SIZE = 32 };

// 2024-03-05, 2024/3/5, 5.3.2024, 03/05/24, 5 March 2024 and Tue, Mar 5, 2024, each with or without
// a time such as T14:30:00.5+01:00 or 2:30 PM; 20240305T143000Z; a period; or a time alone, as
// seconds since midnight. `day_first` matters only when the date starts with two small numbers.
bool time_parse(Span span, bool day_first, double *seconds);

// The start of 2024-03, 2024M3, 2024Q1, 2024-W10 or 2024-03-04/2024-03-10.
bool period_parse(Span span, double *seconds);

// The start of Oct 2024, 10/2024, Oct-24 or Q4 2024, which a table holds as text. A month alone is
// one of 1970, and then has no year.
bool named_period_parse(Span span, double *seconds, bool *has_year);

// ISO 8601, to the microsecond. Terminates the text and returns its length.
int time_format(double seconds, char *out);

// The same with the time of day even at midnight, and +00:00. `out` has room for that too.
int time_format_utc(double seconds, char *out);

// These take a time that time_parse accepts. The first gives all from its first colon or its T on.
Span time_clock_of(Span time);
bool time_has_zone(Span time);
