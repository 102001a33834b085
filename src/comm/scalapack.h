// The parts of BLACS, PBLAS and ScaLAPACK that we call; they ship no C header. Routines written in
// Fortran take the lengths of their strings last.
#pragma once

#include <mpi.h>
#include <stddef.h>

int Csys2blacs_handle(MPI_Comm comm);
void Cfree_blacs_system_handle(int handle);
void Cblacs_gridinit(int *context, const char *order, int rows, int columns);
void Cblacs_freebuff(int context, int waits_for_sends);
void Cblacs_gridexit(int context);

void pdpotrf_(const char *triangle, const int *n, double *a, const int *ia, const int *ja,
              const int *a_layout, int *info, size_t triangle_length);
void pdtrsv_(const char *triangle, const char *transpose, const char *diagonal, const int *n,
             const double *a, const int *ia, const int *ja, const int *a_layout, double *x,
             const int *ix, const int *jx, const int *x_layout, const int *x_step);
void pdsymv_(const char *triangle, const int *n, const double *alpha, const double *a,
             const int *ia, const int *ja, const int *a_layout, const double *x, const int *ix,
             const int *jx, const int *x_layout, const int *x_step, const double *beta, double *y,
             const int *iy, const int *jy, const int *y_layout, const int *y_step);
