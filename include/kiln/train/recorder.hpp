#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <kiln/core/bytes.hpp>
#include <kiln/train/batch_table.hpp>
#include <kiln/train/fit_state.hpp>

namespace kiln {

/// One batch, or on a long run the mean of several.
struct batch_record {
    std::int64_t batch;  // the last of them, counted from 1 over all fits
    double loss;
    double smooth_loss;  // the moving average
    double rate;         // of the group with the highest
    double momentum;
};

/// `epoch` counts over all fits.
struct epoch_record : epoch_result {
    std::int64_t batch = 0;  // its last
};

/// A callback that remembers the loss, rate and momentum of each batch, and the figures of each epoch, over all fits.
class recorder {
  public:
    /// Past `most_rows` batches, neighbours are averaged.
    explicit recorder(int most_rows = 4096) : table_(4, most_rows) {}

    [[nodiscard]] std::vector<batch_record> batches() const {
        std::vector<batch_record> all;
        all.reserve(static_cast<std::size_t>(table_.rows()));
        for (detail::index i = 0; i < table_.rows(); ++i)
            all.push_back({table_.batches_of(i).last, table_[i][0], table_[i][1], table_[i][2], table_[i][3]});
        return all;
    }
    [[nodiscard]] const std::vector<epoch_record>& epochs() const { return epochs_; }
    /// An epoch from before a metric was added has fewer.
    [[nodiscard]] const std::vector<std::string>& metric_names() const { return metric_names_; }
    /// The message of the error that ended the last fit, if one did.
    [[nodiscard]] const std::string& failure() const { return failure_; }

    void before_fit(const fit_state& fit) { metric_names_ = fit.metric_names; }
    void after_batch(const fit_state& fit) {
        const float row[]{static_cast<float>(fit.batch_loss), static_cast<float>(fit.train_loss.value()),
                          static_cast<float>(fit.settings.rate), static_cast<float>(fit.settings.momentum)};
        table_.add(row);
    }
    void after_epoch(const fit_state& fit) { add_epoch(fit.history.back(), table_.batches()); }
    void at_end(const fit_state& fit) { failure_ = fit.failure; }

    [[nodiscard]] std::string settings() const { return fmt::format("recorder of {} rows", table_.most_rows()); }
    [[nodiscard, gnu::cold]] std::string save_state() const {
        std::string bytes;
        table_.save(bytes);
        for (const epoch_record& row : epochs_) {
            const saved_epoch saved{row.batch,      row.metrics.size(), row.train_loss,
                                    row.valid_loss, row.accuracy,       row.seconds};
            bytes += detail::bytes_of(&saved, 1);
            bytes += detail::bytes_of(row.metrics.data(), std::ssize(row.metrics));
        }
        return bytes;
    }
    [[gnu::cold]] void load_state(std::string_view bytes) {
        table_.load(bytes);
        epochs_.clear();
        while (!bytes.empty()) {
            saved_epoch saved{};
            detail::take_bytes(bytes, &saved, 1);
            if (saved.metrics > metric_names_.size())
                detail::fail("a checkpoint is damaged: it has recorded {} metrics", saved.metrics);
            std::vector<double> metrics(saved.metrics);
            detail::take_bytes(bytes, metrics.data(), std::ssize(metrics));
            add_epoch({{saved.valid_loss, saved.accuracy, metrics}, 0, saved.train_loss, saved.seconds}, saved.batch);
        }
    }

  private:
    /// Its metrics follow it.
    struct saved_epoch {
        std::int64_t batch;
        std::uint64_t metrics;
        double train_loss, valid_loss, accuracy, seconds;
    };

    void add_epoch(const epoch_result& row, std::int64_t batch) {
        epochs_.push_back({row, batch});
        epochs_.back().epoch = static_cast<int>(epochs_.size());
    }

    detail::batch_table table_;
    std::vector<epoch_record> epochs_;
    std::vector<std::string> metric_names_;
    std::string failure_;
};

}  // namespace kiln
