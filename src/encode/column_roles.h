// What a column's name says about it. Words are parted by other signs, or by a capital letter.
#pragma once

#include <stdbool.h>

bool is_named_like_id(const char *name);     // id, customerID, patient_nbr, row
bool is_named_like_unit(const char *name);   // patient, store
bool is_named_like_period(const char *name); // year, order_month, batch, created_at
bool is_named_like_day(const char *name);    // day, day_of_month, order_date, week
bool is_named_like_source(const char *name); // split, file_name
bool is_named_like_trait(const char *name);  // sex, age_band, and a date that measures an age
