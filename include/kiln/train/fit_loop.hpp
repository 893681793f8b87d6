#pragma once

#include <chrono>
#include <cmath>
#include <cstdio>
#include <limits>
#include <numeric>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <kiln/core/function_ref.hpp>
#include <kiln/core/progress.hpp>
#include <kiln/core/random.hpp>
#include <kiln/optim/optimisers.hpp>

namespace kiln {

/// Figures that do not apply are NaN: all of them without a validation set, and `accuracy` under a loss without one.
struct validation {
    double valid_loss = std::numeric_limits<double>::quiet_NaN();
    double accuracy = std::numeric_limits<double>::quiet_NaN();
    std::vector<double> metrics;  // in the order they were added
};

struct epoch_result : validation {
    int epoch = 0;          // from 1, within its fit
    double train_loss = 0;  // a moving average over batches
    double seconds = 0;
};

namespace detail {

/// The samples of one epoch in random order: Fisher and Yates's shuffle.
inline std::vector<index> shuffled(index count, random_key key) {
    std::vector<index> order(static_cast<std::size_t>(count));
    std::iota(order.begin(), order.end(), 0);
    for (std::size_t left = order.size(); left > 1; --left)
        std::swap(order[left - 1], order[key[static_cast<index>(left)].bits() % left]);
    return order;
}

/// fastai's smoothed loss.
class moving_average {
  public:
    void add(double value) {
        sum_ = (kept * sum_) + ((1 - kept) * value);
        weight_ = (kept * weight_) + (1 - kept);  // 1 - kept^n
    }
    [[nodiscard]] double value() const { return sum_ / weight_; }

  private:
    static constexpr double kept = 0.98;
    double sum_ = 0;
    double weight_ = 0;
};

/// Epochs, batches and the table of results: a `learner` without its types.
struct fit_loop {
    index samples;
    index batch;
    seed shuffle_seed;
    std::FILE* log;
    bool shows_accuracy;
    std::vector<std::string> metric_names;
    index epochs_done = 0;  // over all fits, so that no order comes twice

    [[gnu::cold]] std::vector<epoch_result> run(int epochs, function_ref<step_settings(double)> schedule,
                                                function_ref<float(std::span<const index>, step_settings)> train,
                                                function_ref<validation()> validate) {
        if (epochs < 0) fail("epochs is {}; it cannot be negative", epochs);
        const index batches = samples / batch;  // a last, partial batch is dropped
        std::vector<epoch_result> history;
        moving_average loss;
        print_heading();
        for (int epoch = 0; epoch < epochs; ++epoch, ++epochs_done) {
            const auto start = std::chrono::steady_clock::now();
            const std::vector<index> order =
                shuffled(samples, random_key{shuffle_seed, random_use::shuffle}[epochs_done]);
            {
                progress_bar bar{log, fmt::format("epoch {}/{}", epoch + 1, epochs), batches};
                for (index i = 0; i < batches; ++i) {
                    const double position =
                        static_cast<double>((epoch * batches) + i) / static_cast<double>(epochs * batches);
                    loss.add(train({order.data() + (i * batch), static_cast<std::size_t>(batch)}, schedule(position)));
                    bar.show(i + 1, loss.value());
                }
                history.push_back({validate(), epoch + 1, loss.value()});
            }
            history.back().seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
            print_row(history.back());
        }
        return history;
    }

    [[gnu::cold]] void print_heading() const {
        if (log == nullptr) return;
        fmt::print(log, "epoch  train_loss  valid_loss{}", shows_accuracy ? "    accuracy" : "");
        for (const std::string& name : metric_names) fmt::print(log, "  {:>10}", name);
        fmt::print(log, "      time\n");
        std::fflush(log);
    }

    [[gnu::cold]] void print_row(const epoch_result& row) const {
        if (log == nullptr) return;
        fmt::print(log, "{:5}  {:10.6f}  {:10.6f}", row.epoch, row.train_loss, row.valid_loss);
        if (shows_accuracy) fmt::print(log, "  {:10.6f}", row.accuracy);
        for (std::size_t i = 0; i < metric_names.size(); ++i)
            fmt::print(log, "  {:{}.6f}", row.metrics[i], std::max<std::size_t>(metric_names[i].size(), 10));
        fmt::print(log, "  {:6.2f} s\n", row.seconds);
        std::fflush(log);
    }
};

}  // namespace detail
}  // namespace kiln
