// The words by which a row says that it is not data. They alone never decide it.
#pragma once

#include "text/span.h"

typedef enum {
    LABEL_NONE,
    LABEL_SUMMARY, // All, Mean, Max: as likely to be a level
    LABEL_PHRASE,  // East Total, Total 2024
    LABEL_TOTAL,
} RowLabel;

RowLabel row_label(Span cell);

typedef enum {
    NOTE_NONE,
    NOTE_WORDY, // as a long name is too: Saint Vincent and the Grenadines, Yemen, Rep.
    NOTE_PROSE,
    NOTE_HEADED, // Source: ..., or a ruled line
} NoteSign;

NoteSign note_sign(Span cell);

// Whether it is a line such as -----.
bool is_ruled(Span cell);
