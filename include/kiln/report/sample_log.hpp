#pragma once

#include <algorithm>
#include <functional>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include <kiln/core/finite.hpp>
#include <kiln/report/run_record.hpp>
#include <kiln/train/metrics.hpp>

namespace kiln::detail {

/// One sample as a loss sees it. It has labels or numbers for targets, or neither if they are of another kind.
struct judged_sample {
    index number;
    const float* image;
    const int* labels = nullptr;  // one for each pixel of the output
    const float* numbers = nullptr;
    const float* outputs = nullptr;
    double loss = 0;
};

/// Fills a record's batch, confusion and worst pictures, a sample at a time.
class sample_log {
  public:
    static constexpr int pictures = 12;

    /// Pixels labelled `ignored` do not count.
    sample_log(run_record& run, std::optional<int> ignored)
        : run_(&run), output_(run.graph.output()), ignored_(ignored) {}

    [[gnu::cold]] void add_to_batch(const judged_sample& sample) {
        run_->batch.push_back(picture_of(run_->graph.input, sample.image, {truth(sample)}));
    }

    void add_prediction(const judged_sample& sample) {
        for (index pixel = 0; sample.labels != nullptr && pixel < output_.pixels(); ++pixel)
            if (sample.labels[pixel] != ignored_)
                ++run_->confusion[{sample.labels[pixel], accuracy::best_class(sample.outputs + pixel, output_)}];

        const double rank = is_finite(sample.loss) ? sample.loss : std::numeric_limits<double>::max();
        const auto place = std::upper_bound(losses_.begin(), losses_.end(), rank, std::greater{}) - losses_.begin();
        if (place >= pictures) return;
        std::vector<std::string> caption{truth(sample), fmt::format("loss {:.3g}", sample.loss)};
        if (has_one_label(sample))
            caption.insert(caption.begin() + 1, "→ " + run_->class_name(accuracy::best_class(sample.outputs, output_)));
        if (has_tags(sample)) caption.insert(caption.begin() + 1, "→ " + tags_above(sample.outputs, 0));
        losses_.insert(losses_.begin() + place, rank);
        run_->worst.insert(run_->worst.begin() + place, picture_of(run_->graph.input, sample.image, caption));
        losses_.resize(std::min<std::size_t>(losses_.size(), pictures));
        run_->worst.resize(losses_.size());
    }

  private:
    [[nodiscard]] bool has_one_label(const judged_sample& sample) const {
        return sample.labels != nullptr && output_.pixels() == 1;
    }
    [[nodiscard]] bool has_tags(const judged_sample& sample) const {
        return sample.numbers != nullptr && output_.pixels() == 1 && run_->classes.labels == labelling::multi;
    }

    [[nodiscard, gnu::cold]] std::string tags_above(const float* values, float threshold) const {
        std::vector<int> tags;
        for (int c = 0; c < output_.channels; ++c)
            if (values[c] > threshold) tags.push_back(c);
        return tags.empty() ? "none" : joined(tags, [&](int tag) { return run_->class_name(tag); });
    }

    [[nodiscard, gnu::cold]] std::string truth(const judged_sample& sample) const {
        if (has_one_label(sample)) return run_->class_name(*sample.labels);
        return has_tags(sample) ? tags_above(sample.numbers, 0.5F) : fmt::format("sample {}", sample.number);
    }

    run_record* run_;
    shape output_;
    std::optional<int> ignored_;
    std::vector<double> losses_;  // of the worst
};

}  // namespace kiln::detail
