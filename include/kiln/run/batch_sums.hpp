#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include <kiln/core/rank_group.hpp>
#include <kiln/run/training_worker.hpp>

namespace kiln::cpu::inline KILN_ISA {

/// What the workers of a training step add up to, in this process and over all ranks.
class batch_sums {
  public:
    batch_sums(const detail::graph_view& graph, const detail::rank_group& ranks)
        : graph_(graph), ranks_(&ranks), counts_(static_cast<std::size_t>(ranks.place().parts)) {
        for (const detail::node& layer : graph)
            exchanged_.emplace_back(!ranks.is_alone() && layer.op == operation::batchnorm ? 4 * layer.out.channels : 0);
    }

    /// The ranks' samples follow each other in the whole batch.
    void begin_step(std::span<const training_worker> workers, index own_samples) {
        workers_ = workers;
        const auto own = counts_.begin() + ranks_->place().part;
        std::fill(counts_.begin(), counts_.end(), 0);
        *own = static_cast<double>(own_samples);
        ranks_->add_up(counts_);
        samples_ = 0;
        for (auto count = counts_.begin(); count != counts_.end(); ++count) {
            if (count == own) first_sample_ = samples_;
            samples_ += static_cast<index>(*count);
        }
    }
    [[nodiscard]] index samples() const { return samples_; }
    [[nodiscard]] index first_sample() const { return first_sample_; }

    /// Of this process.
    [[nodiscard]] detail::two_sums own_gradients(int node, int channel) const { return own(true, node, channel); }
    [[nodiscard]] double own_loss() const {
        double sum = 0;
        for (const training_worker& each : workers_) sum += each.loss();
        return sum;
    }

    /// Of all ranks, once they have exchanged them.
    [[nodiscard]] detail::two_sums gradients(int node, int channel) const { return whole(true, node, channel); }
    [[nodiscard]] detail::batch_statistics statistics(int node, int channel) const {
        return {whole(false, node, channel), static_cast<double>(samples_ * graph_[node].out.pixels())};
    }

    void exchange(const detail::pass& meeting) {
        const bool of_gradients = meeting.loop != loop_kind::settle_statistics;
        const int channels = graph_[meeting.node].out.channels;
        double* sums =
            exchanged_[static_cast<std::size_t>(meeting.node)].data() + place_of(of_gradients, meeting.node, 0);
        double* next = sums;
        for (int c = 0; c < channels; ++c) {
            const detail::two_sums total = own(of_gradients, meeting.node, c);
            *next++ = total.first;
            *next++ = total.second;
        }
        ranks_->add_up({sums, next});
    }

  private:
    [[nodiscard]] index place_of(bool of_gradients, int node, index channel) const {
        return 2 * ((of_gradients ? graph_[node].out.channels : 0) + channel);
    }

    [[nodiscard]] detail::two_sums own(bool of_gradients, int node, int channel) const {
        detail::two_sums all;
        for (const training_worker& each : workers_) {
            const detail::two_sums& part = (of_gradients ? each[node].gradients : each[node].values)[channel];
            all.first += part.first;
            all.second += part.second;
        }
        return all;
    }

    [[nodiscard]] detail::two_sums whole(bool of_gradients, int node, int channel) const {
        if (ranks_->is_alone()) return own(of_gradients, node, channel);
        const double* sums = exchanged_[static_cast<std::size_t>(node)].data() + place_of(of_gradients, node, channel);
        return {sums[0], sums[1]};
    }

    detail::graph_view graph_;
    const detail::rank_group* ranks_;
    std::vector<double> counts_;                  // [rank]
    std::vector<std::vector<double>> exchanged_;  // [node][of values, of gradients][channel][2]
    std::span<const training_worker> workers_;
    index samples_ = 0;
    index first_sample_ = 0;
};

}  // namespace kiln::cpu::inline KILN_ISA
