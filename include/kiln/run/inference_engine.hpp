#pragma once

#include <algorithm>
#include <memory>
#include <span>
#include <vector>

#include <kiln/core/executor.hpp>
#include <kiln/run/packed_network.hpp>

namespace kiln::cpu::inline KILN_ISA {

/// The floats of one thread's scratch: what the hungrier program needs, then room for one image.
constexpr index scratch_floats(const inference_memory& general, const inference_memory& by_batch, const shape& input) {
    return std::max(general.scratch(), by_batch.scratch()) + detail::round_up(input.size(), detail::floats_per_line);
}

/// A caller's scratch also has room to be aligned.
constexpr std::size_t bytes_for_scratch(index floats_needed) {
    return static_cast<std::size_t>(floats_needed + detail::floats_per_line) * sizeof(float);
}

/// A `predictor` without its type. It decides which program runs, and how threads share the work. Copies share the
/// packed weights, and have scratch of their own.
class inference_engine {
  public:
    [[gnu::cold]] inference_engine(const inference_programs& code, const detail::model_state& model, int threads)
        : graph_(model.graph()),
          general_(packed(code.general, model)),
          by_batch_(packed(code.by_batch, model)),
          image_work_(graph_.total(&detail::node::multiply_adds) +
                      (8 * (general_ ? general_->needs().touched : by_batch_->needs().touched / lanes)) +
                      (8 * (graph_.input.size() + graph_.output().size()))),
          scratch_(static_cast<std::size_t>(detail::resolve_threads(threads))) {
        for (aligned_floats& each : scratch_)
            each = aligned_floats(scratch_floats(general_ ? general_->needs() : inference_memory{},
                                                 by_batch_ ? by_batch_->needs() : inference_memory{}, graph_.input));
    }

    /// From now on, adds the first thread's time in each pass to `seconds`.
    void time_passes(std::span<double> seconds) { pass_seconds_ = seconds; }

    void predict(std::span<const float> images, std::span<float> outputs) {
        const index count = count_samples(images, outputs, graph_);
        const int parts = useful_threads(count * image_work_, work_for_a_thread);
        if (parts == 1) return run_alone({0, count}, images.data(), outputs.data(), scratch_[0].data(), pass_seconds_);
        // Threads take whole images while that keeps them all busy, and share each pass of the rest.
        const int sharers =
            general_ ? useful_threads(image_work_, work_for_a_thread * general_->code().plan.pass_count / 2) : 1;
        const int chunk_size = sharers == 1 ? 1 : general_->needs().chunk_blocks;
        const index whole = sharers == 1 ? count : count - (count % (index{parts} * chunk_size));
        if (whole > 0) {
            const index unit = by_batch_ && whole >= index{parts} * lanes ? lanes : 1;
            detail::run_phases(1, parts, [&](int /*phase*/, int part) {
                run_alone(samples_of({part, parts}, whole, unit), images.data(), outputs.data(), scratch_of(part),
                          seconds_of(part));
            });
        }
        for_each_chunk({whole, count}, 1, chunk_size, [&](const chunk& samples) {
            detail::run_phases(general_->code().plan.pass_count, sharers, [&](int pass, int part) {
                float* workspace = scratch_of(part) + general_->needs().maps;
                const detail::share share{part, sharers};
                general_->run_pass(pass, samples,
                                   {images.data(), outputs.data(), scratch_of(0), workspace, share, seconds_of(part)});
            });
        });
    }

    /// On the calling thread.
    void predict(std::span<const float> images, std::span<float> outputs, float* scratch) const {
        run_alone({0, count_samples(images, outputs, graph_)}, images.data(), outputs.data(), scratch, {});
    }

    /// The floats in a caller's scratch.
    [[nodiscard]] float* aligned(std::span<std::byte> scratch) const {
        const std::size_t needed = bytes_for_scratch(scratch_[0].size());
        if (scratch.size() < needed)
            detail::fail("scratch holds {} bytes, but scratch_bytes is {}", scratch.size(), needed);
        constexpr std::size_t line = detail::floats_per_line * sizeof(float);
        void* start = scratch.data();
        std::size_t room = scratch.size();
        return static_cast<float*>(std::align(line, needed - line, start, room));
    }

    float* scratch_of(int part) { return scratch_[static_cast<std::size_t>(part)].data(); }

    /// Room for one image at the end of a scratch, which predicting leaves alone.
    [[nodiscard]] std::span<float> spare_image(float* scratch) const {
        const index size = graph_.input.size();
        return {scratch + scratch_[0].size() - size, static_cast<std::size_t>(size)};
    }

  private:
    /// Multiply-adds that repay waking a thread, or twice what repays one meeting.
    static constexpr index work_for_a_thread = 400'000;

    static std::shared_ptr<const packed_network> packed(const program& code, const detail::model_state& model) {
        return code.kernels == nullptr ? nullptr : std::make_shared<packed_network>(code, model);
    }

    [[nodiscard]] std::span<double> seconds_of(int part) const {
        return part == 0 ? pass_seconds_ : std::span<double>{};
    }
    [[nodiscard]] int useful_threads(index work, index least_each) const {
        return static_cast<int>(std::clamp<index>(work / least_each, 1, std::ssize(scratch_)));
    }

    /// A block is worth running when three quarters of its lanes are used.
    void run_alone(detail::range samples, const float* images, float* outputs, float* scratch,
                   std::span<double> seconds) const {
        const detail::kernel_float_mode mode;
        const index worth = general_ ? (samples.size() + (lanes / 4)) / lanes * lanes : samples.size();
        const index batched = by_batch_ ? std::min(samples.size(), worth) : 0;
        if (batched > 0)
            by_batch_->run({samples.first, samples.first + batched},
                           {images, outputs, scratch, scratch + by_batch_->needs().maps, {}, seconds});
        if (batched < samples.size())
            general_->run({samples.first + batched, samples.last},
                          {images, outputs, scratch, scratch + general_->needs().maps, {}, seconds});
    }

    detail::graph_view graph_;
    std::shared_ptr<const packed_network> general_;  // either may be null
    std::shared_ptr<const packed_network> by_batch_;
    index image_work_;                     // in multiply-adds, counting 8 for each value stored
    std::vector<aligned_floats> scratch_;  // [thread]
    std::span<double> pass_seconds_;
};

}  // namespace kiln::cpu::inline KILN_ISA
