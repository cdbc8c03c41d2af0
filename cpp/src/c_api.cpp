#include <algorithm>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <string>

#include "checks.hpp"
#include "flowstress/flowstress.h"
#include "flowstress/law_file.hpp"
#include "flowstress/update.hpp"

struct flowstress_law {
  flowstress::Law law;
};

namespace {

using namespace flowstress;

static_assert(FLOWSTRESS_STATE_SIZE == state_size && FLOWSTRESS_STATE_STRAIN == state_strain &&
              FLOWSTRESS_STATE_RATE == state_rate);

constexpr std::uintmax_t largest_file = 100'000'000;

thread_local std::string last_error;

// No exception may reach a C caller. `source` names the file at fault, if there is one.
template <typename Result, typename Work>
Result guarded(Result failure, const Work& work, const char* source = nullptr) noexcept {
  try {
    return work();
  } catch (const std::exception& error) {
    last_error = (source ? std::string(source) + ": " : "") + error.what();
    return failure;
  }
}

std::string read_file(const char* path) {
  require(path != nullptr, "the path is null");
  std::error_code error;
  const std::uintmax_t size = std::filesystem::file_size(path, error);
  require(!error, error.message().c_str());
  require(size <= largest_file, "larger than the limit of 100 MB");
  std::string text(size, '\0');
  std::ifstream file(path, std::ios::binary);
  require(file.read(text.data(), static_cast<std::streamsize>(size)).good(), "it cannot be read");
  return text;
}

template <typename... Arrays>
void require_arrays(std::size_t count, const Arrays*... arrays) {
  require(count == 0 || (arrays && ...), "an array is null");
}

// An array of zeros was never set. That is harmless only if the law ignores temperature.
void require_temperatures_set(const FlowLaw& flow, const flowstress_step& step) {
  const double* end = step.temperature + step.count;
  if (std::find(step.temperature, end, 0.0) == end) return;
  const double zero = 0.0, cold_and_hot[2] = {0.0, 1e4};
  double stress[2], slopes[3][2];
  evaluate(flow,
           {2, {&zero, 0}, {&zero, 0}, {cold_and_hot}, stress, slopes[0], slopes[1], slopes[2]});
  // A spline of an isothermal function still falls by about half this share.
  constexpr double level = 0.005;
  require(std::abs(stress[0] - stress[1]) <= level * stress[0],
          "a temperature is 0 K; set every point's, in kelvin");
}

flowstress_result update(decltype(update_small_strain)& kernel, const flowstress_law* law,
                         const flowstress_step* step) {
  return guarded(FLOWSTRESS_ERROR, [&] {
    require(law && step, "the law or the step is null");
    require(law->law.elasticity.has_value(), "the law has no elastic constants");
    require_arrays(step->count, step->deformation, step->temperature, step->old_state, step->stress,
                   step->state, step->plastic_work, step->status);
    require_temperatures_set(*law->law.flow, *step);
    const UpdateBatch batch{.count = step->count,
                            .deformation = step->deformation,
                            .temperature = {step->temperature},
                            .time_step = step->time_step,
                            .old_state = step->old_state,
                            .with_pressure = true,
                            .stress = step->stress,
                            .state = step->state,
                            .plastic_work = step->plastic_work,
                            .status = reinterpret_cast<Status*>(step->status),
                            .tangent = step->tangent};
    kernel(*law->law.flow, *law->law.elasticity, batch, step->threads);
    const auto failed = [](std::uint8_t status) { return status != 0; };
    return std::any_of(step->status, step->status + step->count, failed) ? FLOWSTRESS_CUT_STEP
                                                                         : FLOWSTRESS_OK;
  });
}

}  // namespace

flowstress_law* flowstress_open(const char* path) {
  return guarded<flowstress_law*>(
      nullptr, [&] { return new flowstress_law{parse_law(read_file(path))}; }, path);
}

flowstress_law* flowstress_parse(const char* text, size_t length) {
  return guarded<flowstress_law*>(nullptr, [&] {
    require(text != nullptr, "the text is null");
    require(length <= largest_file, "the text is larger than the limit of 100 MB");
    return new flowstress_law{parse_law({text, length})};
  });
}

void flowstress_close(flowstress_law* law) { delete law; }

const char* flowstress_last_error(void) { return last_error.c_str(); }

flowstress_result flowstress_evaluate(const flowstress_law* law, size_t count, const double* strain,
                                      const double* rate, const double* temperature, double* stress,
                                      double* d_strain, double* d_rate, double* d_temperature) {
  return guarded(FLOWSTRESS_ERROR, [&] {
    require(law != nullptr, "the law is null");
    require_arrays(count, strain, rate, temperature, stress, d_strain, d_rate, d_temperature);
    evaluate(*law->law.flow,
             {count, {strain}, {rate}, {temperature}, stress, d_strain, d_rate, d_temperature});
    return FLOWSTRESS_OK;
  });
}

flowstress_result flowstress_update_small_strain(const flowstress_law* law,
                                                 const flowstress_step* step) {
  return update(update_small_strain, law, step);
}

flowstress_result flowstress_update_finite_strain(const flowstress_law* law,
                                                  const flowstress_step* step) {
  return update(update_finite_strain, law, step);
}
