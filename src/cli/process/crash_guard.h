// Turns a crash or an endless loop of the HDF5 library on a damaged file into a message and exit
// code 2.
#pragma once

void crash_guard_install(int rank);
