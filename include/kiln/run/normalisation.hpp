#pragma once

#include <concepts>
#include <utility>
#include <vector>

#include <kiln/core/arithmetic.hpp>
#include <kiln/core/error.hpp>
#include <kiln/core/finite.hpp>

namespace kiln {
namespace detail {

/// Such as an array. A vector of floats has its own constructor.
template <class T>
concept number_list = requires(const T list) { static_cast<float>(*std::begin(list)); };

}  // namespace detail

/// What a model does to its input first: (value - mean) / deviation, with one number for each channel or one for all.
class normalisation {
  public:
    [[gnu::cold]] normalisation(std::vector<float> mean, std::vector<float> deviation)
        : mean_(std::move(mean)), deviation_(std::move(deviation)) {
        if (mean_.empty() || mean_.size() != deviation_.size())
            detail::fail("a normalisation needs as many deviations as means, and at least one; it has {} and {}",
                         deviation_.size(), mean_.size());
        for (std::size_t i = 0; i < mean_.size(); ++i)
            if (!detail::is_finite(mean_[i]) || !detail::is_finite(deviation_[i]) || deviation_[i] <= 0 ||
                !detail::is_finite(1 / deviation_[i]))
                detail::fail(
                    "a normalisation has the mean {} and the deviation {}; both must be finite, and the deviation "
                    "above 0",
                    mean_[i], deviation_[i]);
    }

    /// A template, so that `{{0.5}, {0.25}}` can only mean two lists.
    template <class Mean, class Deviation>
        requires std::convertible_to<Mean, float> && std::convertible_to<Deviation, float>
    normalisation(Mean mean, Deviation deviation)
        : normalisation(std::vector{static_cast<float>(mean)}, std::vector{static_cast<float>(deviation)}) {}

    template <detail::number_list Means, detail::number_list Deviations>
    normalisation(const Means& mean, const Deviations& deviation)
        : normalisation(std::vector<float>(std::begin(mean), std::end(mean)),
                        std::vector<float>(std::begin(deviation), std::end(deviation))) {}

    static normalisation none() { return {0, 1}; }
    static normalisation imagenet() { return {{0.485F, 0.456F, 0.406F}, {0.229F, 0.224F, 0.225F}}; }

    [[nodiscard]] const std::vector<float>& mean() const { return mean_; }
    [[nodiscard]] const std::vector<float>& deviation() const { return deviation_; }
    bool operator==(const normalisation&) const = default;

  private:
    std::vector<float> mean_;
    std::vector<float> deviation_;
};

}  // namespace kiln
