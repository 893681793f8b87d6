#pragma once

#include <algorithm>
#include <limits>
#include <string>
#include <vector>

#include <kiln/optim/optimisers.hpp>
#include <kiln/run/model_state.hpp>
#include <kiln/run/optimiser_state.hpp>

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

/// fastai's smoothed loss.
struct moving_average {
    double sum = 0;
    double weight = 0;  // 1 - kept^n

    void add(double value) {
        constexpr double kept = 0.98;
        sum = (kept * sum) + ((1 - kept) * value);
        weight = (kept * weight) + (1 - kept);
    }
    [[nodiscard]] double value() const { return sum / weight; }
};

/// What a fit throws when `learner::pause_when` says so, once its checkpoint is written.
class fit_paused : public error {
  public:
    using error::error;
};

/// How far a fit has come: what callbacks are shown, and checkpoints hold.
struct fit_state {
    int epochs = 0;
    std::int64_t batches = 0;  // in each epoch
    std::vector<std::string> metric_names;
    detail::model_state* weights = nullptr;  // both for kiln's own use
    detail::optimiser_state* optimiser = nullptr;
    bool is_first_rank = true;  // under `on_mpi`, the one that should print and write files

    std::int64_t batches_done = 0;  // in all epochs
    step_settings settings{};       // of the last batch, for the group with the highest rate
    double batch_loss = 0;
    moving_average train_loss{};
    std::vector<epoch_result> history{};
    bool is_stopped = false;
    std::string failure{};  // in `at_end`: the message of the error that ended the fit, if one did

    /// No further batch is trained.
    void stop() { is_stopped = true; }

    /// The figure in the table's column of this name.
    [[nodiscard]] double figure(const epoch_result& row, const std::string& column) const {
        if (column == "train_loss") return row.train_loss;
        if (column == "valid_loss") return row.valid_loss;
        if (column == "accuracy") return row.accuracy;
        const auto found = std::find(metric_names.begin(), metric_names.end(), column);
        if (found == metric_names.end())
            detail::fail("there is no figure {:?}; there are train_loss, valid_loss, accuracy and the metrics [{}]",
                         column, detail::joined(metric_names, detail::json_string));
        const auto place = static_cast<std::size_t>(found - metric_names.begin());
        return place < row.metrics.size() ? row.metrics[place] : std::numeric_limits<double>::quiet_NaN();
    }
};

}  // namespace kiln
