#pragma once

#include <vector>

#include <kiln/plan/convolution.hpp>

/// Which taps of a window fall inside the input. Kernels visit only those, so padding costs nothing.
namespace kiln::detail {

/// Taps are packed in slots, in an order that makes the taps of any one output consecutive and their inputs ascending.
/// In the transposed form an output uses every n-th tap, and a later tap reads an earlier input.
[[gnu::cold]] inline std::vector<int> tap_of_slots(const window_axis& axis, bool transposed) {
    std::vector<int> taps;
    const int period = axis.stride / common_divisor(axis.stride, axis.dilation);
    if (!transposed)
        for (int tap = 0; tap < axis.kernel; ++tap) taps.push_back(tap);
    for (int last = axis.kernel - 1; transposed && last >= 0 && last >= axis.kernel - period; --last)
        for (int tap = last; tap >= 0; tap -= period) taps.push_back(tap);
    return taps;
}

/// Outputs along one axis that use the same slots.
struct tap_run {
    int first_slot = 0;
    int taps = 0;
    int first_input = 0;  // of the first output
    int first_output = 0;
    int outputs = 0;
};

struct axis_taps {
    std::vector<tap_run> runs;
    int output_step = 1;  // between the outputs of a run
    int input_step = 1;   // between their first inputs
    int spacing = 1;      // between the inputs of one output
};

[[gnu::cold]] inline axis_taps find_taps(const window_axis& axis, bool transposed, int inputs, int outputs) {
    axis_taps found{{}, transposed ? axis.stride : 1, transposed ? 1 : axis.stride, tap_spacing(axis, transposed)};
    const std::vector<int> slots = tap_of_slots(axis, transposed);
    for (int phase = 0; phase < found.output_step && phase < outputs; ++phase) {
        for (index output = phase; output < outputs; output += found.output_step) {
            tap_run here{.first_output = static_cast<int>(output), .outputs = 1};
            for (int slot = axis.kernel - 1; slot >= 0; --slot) {
                const index shift = (index{slots[static_cast<std::size_t>(slot)]} * axis.dilation) - axis.pad;
                if (transposed && (output - shift) % axis.stride != 0) continue;
                const index input = transposed ? (output - shift) / axis.stride : (output * axis.stride) + shift;
                if (input < 0 || input >= inputs) continue;
                here.first_slot = slot;
                here.first_input = static_cast<int>(input);
                ++here.taps;
            }
            if (output > phase && found.runs.back().first_slot == here.first_slot &&
                found.runs.back().taps == here.taps) {
                ++found.runs.back().outputs;
            } else {
                found.runs.push_back(here);
            }
        }
    }
    return found;
}

/// The outputs for which one tap of the direct form is inside the input.
constexpr range outputs_with_tap(const window_axis& axis, int tap, index inputs, index outputs) {
    const index shift = (index{tap} * axis.dilation) - axis.pad;
    const index stride = axis.stride;
    return {shift < 0 ? divide_up(-shift, stride) : 0,
            inputs > shift ? std::min(outputs, divide_up(inputs - shift, stride)) : 0};
}

}  // namespace kiln::detail
