#pragma once

#include <atomic>
#include <cstdio>
#include <exception>
#include <functional>
#include <future>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <kiln/core/executor.hpp>
#include <kiln/core/progress.hpp>
#include <kiln/data/subsets.hpp>
#include <kiln/images/decode.hpp>

namespace kiln {

struct image_options {
    kiln::preprocessing preprocessing{};
    /// Where the files do not say which images validate, this share does, chosen by the seed.
    double valid_share = 0.2;
    kiln::seed seed{};
    /// Bytes for both sets, fitted. Beyond it, images are decoded again each time they are read.
    std::int64_t memory_budget = std::int64_t{4} << 30U;
    int threads = 0;  // 0: all cores
    /// Where the progress bar goes; `nullptr` for nowhere.
    std::FILE* log = stdout;
};

namespace detail {

/// Samples that are decoded on demand, by any thread.
template <target_type Target>
struct image_source {
    shape size;
    index targets_each;
    std::function<void(index item, std::uint8_t* pixels, Target* targets)> decode;

    /// In parallel. Of several errors, it throws that of the first item.
    [[nodiscard]] samples<std::uint8_t, Target> decode_all(std::span<const index> items, int threads,
                                                           std::FILE* log) const {
        const index count = std::ssize(items);
        std::vector<std::uint8_t> pixels(static_cast<std::size_t>(count * size.size()));
        std::vector<Target> targets(static_cast<std::size_t>(count * targets_each));
        progress_bar bar{log, "reading images", count};
        std::atomic<index> next = 0;
        std::mutex failure_lock;
        std::pair<index, std::exception_ptr> failure{count, nullptr};
        run_phases(1, threads, [&](int /*phase*/, int part) {
            for (index i = next++; i < count; i = next++) {
                try {
                    decode(items[static_cast<std::size_t>(i)], pixels.data() + (i * size.size()),
                           targets.data() + (i * targets_each));
                    if (part == 0) bar.show(i + 1);
                } catch (...) {
                    const std::scoped_lock hold{failure_lock};
                    if (i < failure.first) failure = {i, std::current_exception()};
                    next = count;
                }
            }
        });
        if (failure.second) std::rethrow_exception(failure.second);
        return {size, std::move(pixels), std::move(targets)};
    }
};

}  // namespace detail

/// Pictures fitted to a network's input, held as bytes or streamed from their files. A set that streams serves one
/// thread at a time, and so do its copies.
template <target_type Target = int>
class image_set {
  public:
    using target = Target;

    image_set(detail::image_source<Target> source, std::vector<std::int64_t> items, std::vector<std::string> names,
              const image_options& options, bool streams)
        : source_(std::move(source)),
          items_(std::move(items)),
          names_(std::move(names)),
          preprocessing_(options.preprocessing),
          threads_(detail::resolve_threads(options.threads)) {
        if (!streams) held_ = std::make_shared<const decoded>(source_.decode_all(items_, threads_, options.log));
    }

    [[nodiscard]] std::int64_t size() const { return std::ssize(items_); }
    [[nodiscard]] shape image_shape() const { return source_.size; }
    [[nodiscard]] std::int64_t targets_per_sample() const { return source_.targets_each; }
    [[nodiscard]] int classes() const { return static_cast<int>(names_.size()); }
    [[nodiscard]] const std::vector<std::string>& class_names() const { return names_; }
    [[nodiscard]] const preprocessing& image_preprocessing() const { return preprocessing_; }
    [[nodiscard]] bool streams() const { return !held_; }
    /// Null if it streams.
    [[nodiscard]] const samples<std::uint8_t, Target>* held_samples() const { return held_.get(); }

    void read(std::int64_t sample, std::span<float> image, std::span<Target> targets) const {
        if (held_) return held_->read(sample, image, targets);
        const auto found = std::find(ahead_.samples.begin(), ahead_.samples.end(), sample);
        if (found != ahead_.samples.end())
            return ahead_.result.get().read(found - ahead_.samples.begin(), image, targets);
        source_.decode_all(items_of({&sample, 1}), 1, nullptr).read(0, image, targets);
    }

    /// Starts to decode these in the background, in place of those asked for before.
    void prefetch(std::span<const std::int64_t> samples) const {
        if (held_ || samples.empty() ||
            std::equal(samples.begin(), samples.end(), ahead_.samples.begin(), ahead_.samples.end()))
            return;
        ahead_ = {};
        ahead_ = {{samples.begin(), samples.end()},
                  std::async(std::launch::async, [source = source_, items = items_of(samples), threads = threads_] {
                      return source.decode_all(items, threads, nullptr);
                  })};
    }

  private:
    using decoded = samples<std::uint8_t, Target>;

    [[nodiscard]] std::vector<std::int64_t> items_of(std::span<const std::int64_t> samples) const {
        std::vector<std::int64_t> items;
        for (const std::int64_t sample : samples) {
            detail::require_sample(sample, size());
            items.push_back(items_[static_cast<std::size_t>(sample)]);
        }
        return items;
    }

    detail::image_source<Target> source_;
    std::vector<std::int64_t> items_;  // of the source
    std::vector<std::string> names_;
    preprocessing preprocessing_;
    int threads_;
    std::shared_ptr<const decoded> held_;
    mutable struct {
        std::vector<std::int64_t> samples;
        std::shared_future<decoded> result;
    } ahead_;
};

namespace detail {

template <target_type Target>
split<image_set<Target>> split_images(const image_source<Target>& source, const std::vector<bool>& validates,
                                      const std::vector<std::string>& names, const image_options& options) {
    require_picture_shape(source.size);
    options.preprocessing.check();
    const index bytes_each = source.size.size() + (source.targets_each * index{sizeof(Target)});
    const bool streams = std::ssize(validates) > options.memory_budget / bytes_each;
    const auto part = [&](bool is_valid) {
        std::vector<index> items;
        for (std::size_t i = 0; i < validates.size(); ++i)
            if (validates[i] == is_valid) items.push_back(static_cast<index>(i));
        return image_set<Target>{source, std::move(items), names, options, streams};
    };
    return {part(false), part(true)};
}

}  // namespace detail
}  // namespace kiln
