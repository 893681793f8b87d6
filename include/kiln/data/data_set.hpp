#pragma once

#include <algorithm>
#include <concepts>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include <kiln/core/error.hpp>
#include <kiln/core/shape_format.hpp>

namespace kiln {

/// Samples that can be read in any order. `read` fills one image, [channel][row][column] and not normalised, and its
/// targets. A set may also have `classes()`, which `learner` compares with the network's.
template <class T>
concept data_set =
    requires(const T set, std::int64_t sample, std::span<float> image, std::span<typename T::target> targets) {
        { set.size() } -> std::convertible_to<std::int64_t>;
        { set.image_shape() } -> std::convertible_to<shape>;
        { set.targets_per_sample() } -> std::convertible_to<std::int64_t>;
        set.read(sample, image, targets);
    };

template <data_set Set>
struct split {
    Set train;
    Set valid;
};

template <data_set Set>
split(Set, Set) -> split<Set>;

/// Anything with a `train` and a `valid` set.
template <class T>
concept split_data = data_set<decltype(T::train)> && data_set<decltype(T::valid)>;

/// Bytes are divided by 255 when they are read; floats stay as they are.
template <class T>
concept pixel_type = std::same_as<T, std::uint8_t> || std::same_as<T, float>;

/// Class labels, or numbers.
template <class T>
concept target_type = std::same_as<T, int> || std::same_as<T, float>;

/// A data set in memory.
template <pixel_type Pixel = std::uint8_t, target_type Target = int>
class samples {
  public:
    using target = Target;

    /// Each image has the same number of targets: a label, a row of numbers, or a map. `classes` is 0 if not known.
    samples(shape image, std::vector<Pixel> pixels, std::vector<Target> targets, int classes = 0)
        : image_(image), pixels_(std::move(pixels)), targets_(std::move(targets)), classes_(classes) {
        if (image.channels < 1 || image.height < 1 || image.width < 1 || std::ssize(pixels_) % image.size() != 0)
            detail::fail("{} pixels are not a whole number of {} images", pixels_.size(), to_string(image));
        if (size() == 0 ? !targets_.empty() : targets_.empty() || std::ssize(targets_) % size() != 0)
            detail::fail("{} targets cannot be shared evenly among {} images", targets_.size(), size());
    }

    [[nodiscard]] std::int64_t size() const { return std::ssize(pixels_) / image_.size(); }
    [[nodiscard]] shape image_shape() const { return image_; }
    [[nodiscard]] std::int64_t targets_per_sample() const { return size() == 0 ? 0 : std::ssize(targets_) / size(); }
    [[nodiscard]] int classes() const { return classes_; }
    [[nodiscard]] std::span<const Pixel> pixels() const { return pixels_; }
    [[nodiscard]] std::span<const Target> targets() const { return targets_; }

    void read(std::int64_t sample, std::span<float> image, std::span<Target> targets) const {
        if (sample < 0 || sample >= size()) detail::fail("there is no sample {} in a set of {}", sample, size());
        if (std::ssize(image) != image_.size() || std::ssize(targets) != targets_per_sample())
            detail::fail("a sample is {} floats and {} targets, but the spans hold {} and {}", image_.size(),
                         targets_per_sample(), image.size(), targets.size());
        const Pixel* from = pixels_.data() + (sample * image_.size());
        constexpr float full = std::same_as<Pixel, float> ? 1 : 255;
        std::transform(from, from + image.size(), image.begin(),
                       [](Pixel value) { return static_cast<float>(value) / full; });
        std::copy_n(targets_.data() + (sample * targets_per_sample()), targets.size(), targets.begin());
    }

  private:
    shape image_;
    std::vector<Pixel> pixels_;
    std::vector<Target> targets_;
    int classes_;
};

}  // namespace kiln
