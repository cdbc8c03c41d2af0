/* The C API: open a law file, evaluate the law and update stresses. MPa, seconds and kelvin.
 * An open law never changes, so any number of threads may use it at once. */
#ifndef FLOWSTRESS_H
#define FLOWSTRESS_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A point's state: a symmetric tensor, the plastic strain and its rate. It starts as zeros. */
enum { FLOWSTRESS_STATE_SIZE = 8, FLOWSTRESS_STATE_STRAIN = 6, FLOWSTRESS_STATE_RATE = 7 };

typedef enum {
  FLOWSTRESS_OK = 0,
  FLOWSTRESS_ERROR = 1,   /* flowstress_last_error() has the cause */
  FLOWSTRESS_CUT_STEP = 2 /* some points failed: they keep their old state, and have NaN stress */
} flowstress_result;

typedef struct flowstress_law flowstress_law;

/* From a law file of up to 100 MB, or from its text. Both return NULL if they fail. */
flowstress_law* flowstress_open(const char* path);
flowstress_law* flowstress_parse(const char* text, size_t length);
void flowstress_close(flowstress_law* law);

/* Why this thread's last failed call failed. The text lasts until its next failure. */
const char* flowstress_last_error(void);

/* The flow stress, and its derivatives by plastic strain, by its rate and by temperature.
 * Every array has `count` entries. An input that is negative or not finite is an error. */
flowstress_result flowstress_evaluate(const flowstress_law* law, size_t count, const double* strain,
                                      const double* rate, const double* temperature, double* stress,
                                      double* d_strain, double* d_rate, double* d_temperature);

/* One step of `count` points. Each array holds one point after another. */
typedef struct {
  size_t count;
  const double* deformation;
  const double* temperature; /* at the end of the step; 0 is an error if the law depends on it */
  double time_step;          /* zero holds each point's plastic strain rate at its old value */
  const double* old_state;

  double* stress;
  double* state;        /* may be old_state itself */
  double* plastic_work; /* MJ per cubic metre of undeformed volume */
  uint8_t* status;      /* 0 ok, 1 not converged, 2 inverted, 3 invalid input */
  double* tangent;      /* NULL skips it */

  unsigned threads; /* at most; 0 is the same as 1 */
} flowstress_step;

/* Strain increment (6) in; Cauchy stress (6) and tangent (6 x 6) out. These are Mandel vectors:
 * 11, 22, 33, then 12, 13 and 23 times the root of two. */
flowstress_result flowstress_update_small_strain(const flowstress_law* law,
                                                 const flowstress_step* step);

/* Deformation gradient (3 x 3) in; first Piola-Kirchhoff stress (3 x 3) and its derivative by
 * the deformation gradient (9 x 9) out. All are row-major. */
flowstress_result flowstress_update_finite_strain(const flowstress_law* law,
                                                  const flowstress_step* step);

#ifdef __cplusplus
}
#endif
#endif
