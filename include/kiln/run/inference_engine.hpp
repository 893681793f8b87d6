#pragma once

#include <algorithm>
#include <memory>
#include <span>
#include <vector>

#include <kiln/core/executor.hpp>
#include <kiln/run/packed_network.hpp>

namespace kiln::cpu::inline KILN_ISA {

/// A `predictor` without its type. It decides which program runs, and how threads share the work. Copies share the
/// packed weights, and have scratch of their own.
class inference_engine {
  public:
    [[gnu::cold]] inference_engine(const inference_programs& code, const detail::model_state& model, int threads)
        : general_(std::make_shared<packed_network>(code.general, model)),
          by_batch_(code.by_batch.kernels == nullptr ? nullptr
                                                     : std::make_shared<packed_network>(code.by_batch, model)),
          image_work_(
              model.graph().total(&detail::node::multiply_adds) +
              (8 * detail::plan_memory(model.graph(), code.general.plan, code.general.cpu).segments[0].touched)),
          scratch_(static_cast<std::size_t>(detail::resolve_threads(threads))) {
        for (aligned_floats& each : scratch_)
            each = aligned_floats(std::max(general_->needs().scratch(), by_batch_ ? by_batch_->needs().scratch() : 0) +
                                  model.graph().input.size());
    }

    /// From now on, adds the first thread's time in each pass to `seconds`.
    void time_passes(std::span<double> seconds) { pass_seconds_ = seconds; }

    void predict(std::span<const float> images, std::span<float> outputs) {
        const index count = count_samples(images, outputs);
        const int parts = useful_threads(count * image_work_, work_for_a_thread);
        if (parts == 1) return run_alone({0, count}, images.data(), outputs.data(), scratch_[0].data(), pass_seconds_);
        // Threads take whole images while that keeps them all busy, and share each pass of the rest.
        const bool has_blocks = general_->code().cpu.has_sample_lanes();
        const int sharers =
            has_blocks ? 1 : useful_threads(image_work_, work_for_a_thread * general_->code().plan.pass_count / 2);
        const int chunk_size = general_->needs().chunk_blocks;
        const index whole = sharers == 1 ? count : count - (count % (index{parts} * chunk_size));
        if (whole > 0) {
            const index unit = has_blocks || (by_batch_ && whole >= index{parts} * lanes) ? lanes : 1;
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
        run_alone({0, count_samples(images, outputs)}, images.data(), outputs.data(), scratch, {});
    }

    /// The floats in a caller's scratch.
    [[nodiscard]] float* aligned(std::span<std::byte> scratch) const {
        constexpr std::size_t line = detail::floats_per_line * sizeof(float);
        const std::size_t bytes = static_cast<std::size_t>(scratch_[0].size()) * sizeof(float);
        if (scratch.size() < bytes + line)
            detail::fail("scratch holds {} bytes, but scratch_bytes is {}", scratch.size(), bytes + line);
        void* start = scratch.data();
        std::size_t room = scratch.size();
        return static_cast<float*>(std::align(line, bytes, start, room));
    }

    float* scratch_of(int part) { return scratch_[static_cast<std::size_t>(part)].data(); }

    /// Room for one image at the end of a scratch, which predicting leaves alone.
    [[nodiscard]] std::span<float> spare_image(float* scratch) const {
        const index size = general_->code().graph.input.size();
        return {scratch + scratch_[0].size() - size, static_cast<std::size_t>(size)};
    }

  private:
    /// Multiply-adds that repay waking a thread, or twice what repays one meeting.
    static constexpr index work_for_a_thread = 400'000;

    [[nodiscard]] std::span<double> seconds_of(int part) const {
        return part == 0 ? pass_seconds_ : std::span<double>{};
    }
    [[nodiscard]] int useful_threads(index work, index least_each) const {
        return static_cast<int>(std::clamp<index>(work / least_each, 1, std::ssize(scratch_)));
    }

    [[nodiscard]] index count_samples(std::span<const float> images, std::span<float> outputs) const {
        const detail::graph_view& graph = general_->code().graph;
        const index count = count_images(images.size(), graph.input);
        const index wanted = count * graph.output().size();
        if (std::ssize(outputs) != wanted)
            detail::fail("outputs holds {} floats, but {} images give {} ({} each)", outputs.size(), count, wanted,
                         to_string(graph.output()));
        return count;
    }

    /// A block is worth running when three quarters of its lanes are used.
    void run_alone(detail::range samples, const float* images, float* outputs, float* scratch,
                   std::span<double> seconds) const {
        const detail::flush_denormals flush;
        const index batched = by_batch_ ? std::min(samples.size(), (samples.size() + (lanes / 4)) / lanes * lanes) : 0;
        if (batched > 0)
            by_batch_->run({samples.first, samples.first + batched},
                           {images, outputs, scratch, scratch + by_batch_->needs().maps, {}, seconds});
        general_->run({samples.first + batched, samples.last},
                      {images, outputs, scratch, scratch + general_->needs().maps, {}, seconds});
    }

    std::shared_ptr<const packed_network> general_;
    std::shared_ptr<const packed_network> by_batch_;  // or null
    index image_work_;                                // in multiply-adds, counting 8 for each value stored
    std::vector<aligned_floats> scratch_;             // [thread]
    std::span<double> pass_seconds_;
};

}  // namespace kiln::cpu::inline KILN_ISA
