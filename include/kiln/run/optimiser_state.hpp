#pragma once

#include <cstdint>
#include <utility>

#include <kiln/core/aligned_floats.hpp>
#include <kiln/core/mirrored.hpp>
#include <kiln/core/random.hpp>
#include <kiln/run/parameter_groups.hpp>

namespace kiln::detail {

/// What training carries from step to step, besides the model.
struct optimiser_state {
    mirrored<aligned_floats> values;  // [state][as the model]
    parameter_groups groups;
    std::int64_t steps = 0;      // since `values` were cleared
    std::int64_t all_steps = 0;  // which dropout's random numbers follow

    /// For the next step, in a group whose rate is times `factor`: the rule, and what weight decay multiplies by.
    template <optimiser Optimiser>
    [[nodiscard]] auto next_update(const Optimiser& method, step_settings now, double factor) const {
        const double rate = now.rate * factor;
        return std::pair{method.rule_for({rate, now.momentum}, steps + 1),
                         static_cast<float>(1 - (rate * method.weight_decay))};
    }
    [[nodiscard]] random_key next_dropout(seed from) const { return random_key{from, random_use::dropout}[all_steps]; }

    /// As in fastai, the optimiser starts afresh.
    void freeze_to(int group) {
        groups.freeze_to(group);
        values.write().clear();
        steps = 0;
    }
};

}  // namespace kiln::detail
