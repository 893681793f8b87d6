#pragma once

#include <cmath>
#include <numbers>

#include <kiln/optim/optimisers.hpp>

namespace kiln {

struct cycle_shape {
    double warm_up = 0.25;    // the share of the batches in which the rate rises
    double start = 1.0 / 25;  // of the peak rate

    void check() const {
        detail::require_fraction("warm_up", warm_up);
        if (start != 1) detail::require_fraction("the cycle's start", start);
    }
};

/// fastai's 1cycle at `position`, the share of all batches that is done. By default, over the first quarter the rate
/// rises from peak / 25 to the peak while momentum falls from 0.95 to 0.85; then they go to peak / 1e5 and back to
/// 0.95.
inline step_settings one_cycle(double peak_rate, double position, const cycle_shape& cycle = {}) {
    const double turn = cycle.warm_up;
    const bool rising = position < turn;
    const double through = rising ? position / turn : (position - turn) / (1 - turn);
    const double eased = (1 - std::cos(std::numbers::pi * through)) / 2;
    if (rising) return {std::lerp(peak_rate * cycle.start, peak_rate, eased), std::lerp(0.95, 0.85, eased)};
    return {std::lerp(peak_rate, peak_rate / 1e5, eased), std::lerp(0.85, 0.95, eased)};
}

}  // namespace kiln
