/* The C API from C, against linear hardening worked out by hand. Its argument is a law file. */
#include <string.h>

#include "check.h"
#include "flowstress/flowstress.h"

#define START                                                              \
  "{\"format\": \"flowstress-law\", \"version\": 1, \"flow\": {\"kind\": " \
  "\"johnson-cook\", \"A\": 100, \"B\": 600, \"n\": 1, \"C\": 0, \"reference_rate\": 1}, "

static const char* const rigid = START "\"properties\": {}}";
/* The shear modulus is 80,000 MPa. */
static const char* const elastic = START
    "\"properties\": {\"young\": {\"temperatures\": [0], \"values\": [200000]},"
    "\"poisson\": {\"temperatures\": [0], \"values\": [0.25]}}}";

static int says(const char* words) { return strstr(flowstress_last_error(), words) != NULL; }

static void check_opening(const char* path) {
  flowstress_law* law = flowstress_open(path);
  CHECK(law != NULL);
  flowstress_close(law);
  flowstress_close(NULL);
  CHECK(!flowstress_open("absent.json") && says("absent.json: "));
  CHECK(!flowstress_open(".") && says(".: "));
  CHECK(!flowstress_open(__FILE__) && says("not a flowstress law file"));
  CHECK(!flowstress_open(NULL) && says("null"));
  CHECK(!flowstress_parse(elastic, 40) && says("not a flowstress law file"));
}

static int steps_at(const flowstress_law* law, double kelvin) {
  const double increment[6] = {0.01};
  double state[FLOWSTRESS_STATE_SIZE] = {0}, stress[6], work;
  uint8_t status;
  flowstress_step step = {1, increment, &kelvin, 1.0, state, stress, state, &work, &status, 0, 0};
  return flowstress_update_small_strain(law, &step) == FLOWSTRESS_OK;
}

static void check_zero_kelvin(const char* path, const flowstress_law* athermal) {
  flowstress_law* law = flowstress_open(path);
  CHECK(!steps_at(law, 0.0) && says("0 K"));
  CHECK(steps_at(law, 1173.15) && steps_at(athermal, 0.0));
  flowstress_close(law);
}

static void check_evaluation(const flowstress_law* law) {
  double strain[2] = {0.0, 0.5}, rate[2] = {0.0, 1.0}, kelvin[2] = {300.0, 300.0}, out[4][2];
  CHECK(flowstress_evaluate(law, 2, strain, rate, kelvin, out[0], out[1], out[2], out[3]) ==
        FLOWSTRESS_OK);
  CHECK(out[0][0] == 100.0 && out[0][1] == 400.0 && out[1][1] == 600.0 && out[2][1] == 0.0);
  CHECK(flowstress_evaluate(law, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL) == FLOWSTRESS_OK);
  CHECK(flowstress_evaluate(law, 2, strain, rate, kelvin, out[0], NULL, out[2], out[3]) ==
        FLOWSTRESS_ERROR);
  rate[1] = -1.0;
  CHECK(flowstress_evaluate(law, 2, strain, rate, kelvin, out[0], out[1], out[2], out[3]) ==
        FLOWSTRESS_ERROR);
  CHECK(says("strain rate at index 1"));
}

static void check_updates(const flowstress_law* law, const flowstress_law* without_moduli) {
  const double strain = (240000.0 * 0.1 - 100.0) / 240600.0, flow = 100.0 + 600.0 * strain;
  const double increments[2][6] = {{0.1, -0.05, -0.05}, {NAN}}, kelvin[2] = {300.0, 300.0};
  const double old_state[2][FLOWSTRESS_STATE_SIZE] = {{0}};
  double state[2][FLOWSTRESS_STATE_SIZE], stress[18], work[2], tangent[162];
  uint8_t status[2];
  flowstress_step step = {1,    increments[0], kelvin,  1.0, old_state[0], stress, state[0],
                          work, status,        tangent, 0};
  CHECK(flowstress_update_small_strain(law, &step) == FLOWSTRESS_OK);
  CHECK(within(1e-9, stress[0] - stress[1], flow) && within(1e-9, work[0], flow * strain));
  CHECK(within(1e-12, state[0][FLOWSTRESS_STATE_STRAIN], strain));
  CHECK(within(1e-6, tangent[21], flow / 0.15));

  step.count = 2;
  CHECK(flowstress_update_small_strain(law, &step) == FLOWSTRESS_CUT_STEP);
  CHECK(status[0] == 0 && status[1] == 3 && isnan(stress[6]));

  const double gradient[9] = {exp(0.1), 0, 0, 0, exp(-0.05), 0, 0, 0, exp(-0.05)};
  step.count = 1;
  step.deformation = gradient;
  step.tangent = NULL;
  CHECK(flowstress_update_finite_strain(law, &step) == FLOWSTRESS_OK);
  CHECK(within(1e-8, stress[0] * gradient[0] - stress[4] * gradient[4], flow));

  CHECK(flowstress_update_finite_strain(without_moduli, &step) == FLOWSTRESS_ERROR);
  CHECK(says("elastic constants"));
  CHECK(flowstress_update_finite_strain(NULL, &step) == FLOWSTRESS_ERROR);
  step.time_step = -1.0;
  CHECK(flowstress_update_finite_strain(law, &step) == FLOWSTRESS_ERROR && says("time step"));
}

int main(int count, char** words) {
  flowstress_law* law = flowstress_parse(elastic, strlen(elastic));
  flowstress_law* without_moduli = flowstress_parse(rigid, strlen(rigid));
  if (count != 2 || !law || !without_moduli) return 1;
  check_opening(words[1]);
  check_zero_kelvin(words[1], law);
  check_evaluation(law);
  check_updates(law, without_moduli);
  flowstress_close(law);
  flowstress_close(without_moduli);
  return failures != 0;
}
