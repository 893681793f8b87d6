#pragma once

#include <filesystem>
#include <limits>
#include <string>
#include <string_view>
#include <utility>

#include <kiln/core/bytes.hpp>
#include <kiln/core/finite.hpp>
#include <kiln/io/weights.hpp>
#include <kiln/train/fit_state.hpp>

/// Callbacks that follow one column of the table. Lower is better if its name has "loss" or "error" in it.
namespace kiln {
namespace detail {

/// Higher is better.
inline double score_of(const fit_state& fit, const epoch_result& row, const std::string& monitor) {
    const bool wants_low = monitor.find("loss") != std::string::npos || monitor.find("error") != std::string::npos;
    return fit.figure(row, monitor) * (wants_low ? -1 : 1);
}

/// Counted from 1. An epoch is the new best if it beats the best by more than `min_delta`.
[[gnu::cold]] inline int best_epoch(const fit_state& fit, const std::string& monitor, double min_delta) {
    int best = 0;
    double best_score = 0;
    for (const epoch_result& row : fit.history) {
        const double score = score_of(fit, row, monitor);
        if (is_finite(score) && (best == 0 || score - min_delta > best_score)) best = row.epoch, best_score = score;
    }
    if (best == 0 && !fit.history.empty())
        fail("{} is not a number, so no epoch is best. It needs a validation set, and accuracy a loss that has one",
             monitor);
    return best;
}

}  // namespace detail

/// Ends a fit once `patience` epochs in a row have not been the best.
struct early_stopping {
    std::string monitor = "valid_loss";
    int patience = 1;
    double min_delta = 0;

    void before_fit(const fit_state& fit) const {
        if (patience < 1) detail::fail("patience is {}; it must be at least 1", patience);
        static_cast<void>(fit.figure({}, monitor));
    }
    void after_epoch(fit_state& fit) const {
        if (std::ssize(fit.history) - detail::best_epoch(fit, monitor, min_delta) >= patience) fit.stop();
    }
    [[nodiscard]] std::string settings() const {
        return fmt::format("early_stopping on {} with {} and {}", monitor, patience, min_delta);
    }
};

/// Ends each fit with the weights of its best epoch. If there is a `file`, the best of all fits so far is also saved in
/// it.
class keep_best {
  public:
    explicit keep_best(std::string monitor = "valid_loss", std::filesystem::path file = {})
        : monitor_(std::move(monitor)), file_(std::move(file)) {}

    void before_fit(const fit_state& fit) {
        static_cast<void>(fit.figure({}, monitor_));
        best_.clear();
        if (fit.is_first_rank && !file_.empty()) detail::require_writable(file_, "the best model");
    }
    void after_epoch(const fit_state& fit) {
        if (detail::best_epoch(fit, monitor_, 0) < std::ssize(fit.history)) return;
        best_ = fit.weights->snapshot();
        const double score = detail::score_of(fit, fit.history.back(), monitor_);
        if (file_.empty() || score <= saved_score_) return;
        if (fit.is_first_rank) detail::save_state(*fit.weights, file_);
        saved_score_ = score;
    }
    void after_fit(const fit_state& fit) {
        if (!best_.empty()) fit.weights->restore(std::exchange(best_, {}));
    }

    [[nodiscard]] std::string settings() const {
        return fmt::format("keep_best on {} in {:?}", monitor_, file_.string());
    }
    [[nodiscard]] std::string save_state() const { return std::string(detail::bytes_of(&saved_score_, 1)) + best_; }
    void load_state(std::string_view saved) {
        detail::take_bytes(saved, &saved_score_, 1);
        best_ = saved;
    }

  private:
    std::string monitor_;
    std::filesystem::path file_;
    std::string best_;  // of this fit
    double saved_score_ = std::numeric_limits<double>::lowest();
};

}  // namespace kiln
