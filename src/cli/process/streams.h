// The standard streams, when a caller has closed them.
#pragma once

// Call it before any file is opened: one that got the descriptor of a closed stream would receive
// what is printed. Writes to such a stream still fail.
void streams_hold_closed_places(void);
