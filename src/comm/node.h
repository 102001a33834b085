// What this node and this process's control groups allow, by the /proc and /sys that lie under
// `root`. All is local, and needs no MPI.
#pragma once

double node_memory_left(const char *root);

// The cores' worth of processor time, as a container may be given; infinite without a limit.
double node_cpu_quota(const char *root);

// The cores that this process can keep busy.
int node_cores(void);

// The number after `label` on the first line of a file that starts with it.
double node_read_number(const char *path, const char *label, double fallback);
