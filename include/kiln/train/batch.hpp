#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include <kiln/core/executor.hpp>
#include <kiln/data/augmentation.hpp>
#include <kiln/data/data_set.hpp>

namespace kiln::detail {

/// At most `most` of the samples, evenly spaced.
inline std::vector<index> spaced_samples(index count, index most) {
    std::vector<index> chosen(static_cast<std::size_t>(std::min(count, most)));
    for (index i = 0; index& sample : chosen) sample = i++ * count / std::ssize(chosen);
    return chosen;
}

/// The images and targets of one step.
template <class Target>
class batch {
  public:
    batch(const shape& image, const shape& output, index targets_each)
        : image_(image), output_(output), targets_each_(targets_each) {}

    [[nodiscard]] std::span<const float> images() const { return images_; }
    [[nodiscard]] std::span<const Target> targets() const { return targets_; }
    [[nodiscard]] const float* image(std::size_t place) const { return images_.data() + (place * image_.size()); }
    [[nodiscard]] const Target* targets_of(std::size_t place) const {
        return targets_.data() + (place * targets_each_);
    }

    template <data_set Set>
    void read(const Set& set, std::span<const index> samples, std::span<const index> upcoming) {
        const auto pixels = static_cast<std::size_t>(image_.size());
        const auto each = static_cast<std::size_t>(targets_each_);
        images_.resize(samples.size() * pixels);
        targets_.resize(samples.size() * each);
        if constexpr (requires { set.prefetch(samples); }) set.prefetch(samples);
        for (std::size_t i = 0; i < samples.size(); ++i)
            set.read(samples[i], std::span(images_).subspan(i * pixels, pixels),
                     std::span(targets_).subspan(i * each, each));
        if constexpr (requires { set.prefetch(upcoming); }) set.prefetch(upcoming);
    }

    /// Reads these samples, `size` at a time, and calls visit(those that were read).
    template <data_set Set>
    void for_each(const Set& set, std::span<const index> samples, index size,
                  function_ref<void(std::span<const index>)> visit) {
        const auto front = [&] { return samples.first(std::min(samples.size(), static_cast<std::size_t>(size))); };
        while (!samples.empty()) {
            const std::span<const index> some = front();
            samples = samples.subspan(some.size());
            read(set, some, front());
            visit(some);
        }
    }

    /// Targets that are a map move with their image.
    void augment(const augmentation& limits, random_key key, std::span<const index> samples, int threads) {
        const std::optional<shape> map = map_of_targets(output_, targets_each_);
        moved_images_.resize(images_.size());
        moved_targets_.resize(map ? targets_.size() : 0);
        const auto parts = static_cast<int>(std::min<index>(threads, std::ssize(samples)));
        run_phases(1, parts, [&](int /*phase*/, int part) {
            const range own = share{part, parts}.of(std::ssize(samples));
            for (auto i = static_cast<std::size_t>(own.first); i < static_cast<std::size_t>(own.last); ++i) {
                const distortion change{limits, image_, key[samples[i]]};
                change.move(image(i), image_, moved_images_.data() + (i * image_.size()));
                change.brighten(moved_images_.data() + (i * image_.size()));
                if (map) change.move(targets_of(i), *map, moved_targets_.data() + (i * targets_each_));
            }
        });
        images_.swap(moved_images_);
        if (map) targets_.swap(moved_targets_);
    }

  private:
    shape image_;
    shape output_;
    index targets_each_;
    std::vector<float> images_;
    std::vector<Target> targets_;
    std::vector<float> moved_images_;
    std::vector<Target> moved_targets_;
};

}  // namespace kiln::detail
