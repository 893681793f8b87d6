#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <kiln/core/divergence.hpp>
#include <kiln/core/finite.hpp>
#include <kiln/train/fit_loop.hpp>

/// fastai's `lr_find`: a trial fit at ever higher rates.
namespace kiln {

/// Step k has the rate first * (last / first)^(k / steps).
struct rate_range {
    double first = 1e-7;
    double last = 10;
    int steps = 100;
};

struct rate_search {
    std::vector<double> rates;
    std::vector<double> losses;  // the moving average after each step
    double suggestion = 0;
};

namespace detail {

/// fastai's "valley" rule: half-way along as many points as the longest falling subsequence has, which end where it
/// does. Where fastai's index is -1, and wraps to the highest rate, this gives the lowest.
[[gnu::cold]] inline index valley(std::span<const double> losses) {
    std::vector<index> longest(losses.size(), 1);  // of the falling subsequences that end at each point
    for (std::size_t i = 0; i < losses.size(); ++i)
        for (std::size_t j = 0; j < i; ++j)
            if (losses[i] < losses[j]) longest[i] = std::max(longest[i], longest[j] + 1);
    const auto end = std::max_element(longest.begin(), longest.end());
    return std::max<index>((end - longest.begin()) - *end + (*end / 3) + (*end / 6), 0);
}

/// Notes the losses, stops when they soar, and puts the model and the optimiser back.
struct rate_trial {
    rate_search* found;
    int steps;
    std::string weights{};
    std::optional<optimiser_state> optimiser{};
    double best = std::numeric_limits<double>::max();

    void before_fit(const fit_state& fit) {
        weights = fit.weights->snapshot();
        optimiser = *fit.optimiser;
    }
    void after_batch(fit_state& fit) {
        const double loss = fit.train_loss.value();
        found->rates.push_back(fit.settings.rate);
        found->losses.push_back(loss);
        // The first averages are of so few batches that on a trained model their noise alone is a factor of four.
        const bool is_early = fit.batches_done <= steps / 10;
        best = fit.batches_done == (steps / 10) + 1 ? loss : std::min(best, loss);
        if (loss > (is_early ? 10'000 : 4) * best || fit.batches_done >= steps) fit.stop();
    }
    void at_end(const fit_state& fit) {
        fit.weights->restore(weights);
        if (optimiser) *fit.optimiser = *optimiser;
    }
};

/// Runs on the batches that `loop`'s next fit will have, without its callbacks, checkpoints or log.
[[gnu::cold]] inline rate_search find_rate(const fit_loop& loop, optimiser_state& optimiser, const rate_range& range,
                                           double momentum, fit_loop::train_ref train) {
    constexpr int least_steps = 10;
    if (!is_finite(range.first) || range.first <= 0 || range.first >= range.last)
        fail("lr_find's rates go from {} to {}; the first must be above 0 and below the last", range.first, range.last);
    require_rate("lr_find's last rate", range.last);
    if (range.steps < least_steps) fail("lr_find's steps are {}; it needs at least {}", range.steps, least_steps);

    rate_search found;
    fit_loop trial{loop.samples, loop.batch, loop.shuffle_seed, loop.weights, loop.ranks};
    trial.epochs_done = loop.epochs_done;
    trial.callbacks.push_back(std::make_unique<held_callback<rate_trial>>(rate_trial{&found, range.steps}));
    const auto schedule = [&](double /*position*/) {
        const double through = static_cast<double>(found.rates.size()) / range.steps;
        return step_settings{range.first * std::pow(range.last / range.first, through), momentum};
    };
    try {
        const auto epochs = static_cast<int>(divide_up<index>(range.steps, loop.samples / loop.batch));
        trial.run(trial.new_fit(epochs, optimiser), schedule, train, [] { return validation{}; });
    } catch (const divergence&) {
        if (found.rates.empty()) throw;  // no rate is to blame
    }

    const index first = range.steps / 10;
    const index count = std::ssize(found.losses) - 5 - first;
    if (count < 2)
        fail("lr_find's loss soared after only {} steps, at the rate {:.2g}; start from a lower rate",
             found.rates.size(), found.rates.back());
    const index place = first + valley({found.losses.data() + first, static_cast<std::size_t>(count)});
    found.suggestion = found.rates[static_cast<std::size_t>(place)];
    return found;
}

}  // namespace detail
}  // namespace kiln
