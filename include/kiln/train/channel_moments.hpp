#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include <kiln/core/shape.hpp>
#include <kiln/run/normalisation.hpp>

namespace kiln::detail {

/// The mean and deviation of each channel over many images.
class channel_moments {
  public:
    explicit channel_moments(const shape& size) : size_(size), channels_(static_cast<std::size_t>(size.channels)) {}

    void add(const float* image) {
        for (sums& channel : channels_) {
            if (count_ == 0) channel.pivot = *image;
            // Several sums side by side, so that the additions need not wait for each other.
            index i = 0;
            for (; i + ways <= size_.pixels(); i += ways)
                for (int way = 0; way < ways; ++way) channel.add(way, image[i + way]);
            for (; i < size_.pixels(); ++i) channel.add(0, image[i]);
            image += size_.pixels();
        }
        count_ += static_cast<double>(size_.pixels());
    }

    /// As in fastai, 1e-7 is added to each deviation, so that a constant channel stays finite.
    [[gnu::cold]] [[nodiscard]] normalisation result() const {
        std::vector<float> means;
        std::vector<float> deviations;
        for (const sums& channel : channels_) {
            double first = 0;
            double second = 0;
            for (int way = 0; way < ways; ++way) {
                first += channel.first[way];
                second += channel.second[way];
            }
            const double variance = std::max(second - (first * first / count_), 0.0) / std::max(count_ - 1, 1.0);
            means.push_back(static_cast<float>(channel.pivot + (first / count_)));
            deviations.push_back(static_cast<float>(std::sqrt(variance) + 1e-7));
        }
        return {means, deviations};
    }

  private:
    static constexpr int ways = 8;

    /// Of value - pivot, which does not cancel when the mean is large.
    struct sums {
        double pivot = 0;
        double first[ways]{};
        double second[ways]{};

        void add(int way, double value) {
            first[way] += value - pivot;
            second[way] += (value - pivot) * (value - pivot);
        }
    };

    shape size_;
    std::vector<sums> channels_;
    double count_ = 0;
};

}  // namespace kiln::detail
