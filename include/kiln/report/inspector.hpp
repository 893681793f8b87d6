#pragma once

#include <algorithm>
#include <concepts>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <kiln/report/first_layer.hpp>
#include <kiln/report/sample_log.hpp>
#include <kiln/report/summary.hpp>
#include <kiln/train/learner.hpp>

namespace kiln {

/// What a report needs of a learner.
template <class T>
concept inspectable = requires(T learn) {
    learn.add_callback(recorder{});
    learn.net().state();
    learn.data().valid;
    learn.loss();
    learn.threads();
    learn.is_first_rank();
};

inline namespace KILN_ISA {

/// Adds a `recorder` and `activation_stats` to a learner, so make it before the fit. The learner must outlive it.
template <network_type Net, split_data Data, loss_function Loss>
class inspector {
  public:
    template <inspectable Learner>
    explicit inspector(Learner& learn)
        : net_(&learn.net()),
          data_(&learn.data()),
          loss_(learn.loss()),
          threads_(learn.threads()),
          training_(&learn.add_callback(recorder{})) {
        if constexpr (observable<Learner>) activations_ = &learn.add_callback(activation_stats{});
    }

    /// All that was recorded, and what the model now makes of the validation set.
    [[nodiscard, gnu::cold]] run_record record(const std::string& title = "") const {
        run_record run{.title = title,
                       .summary = summary<Net>(),
                       .graph = detail::graph_of<Net>,
                       .stages = {detail::stages_of<Net>.begin(), detail::stages_of<Net>.end()},
                       .training = *training_,
                       .classes = net_->classes()};
        if (activations_ != nullptr) run.activations = *activations_;
        std::optional<int> ignored;  // NOLINT(misc-const-correctness): it changes under a loss that ignores a label
        if constexpr (std::same_as<Loss, pixel_cross_entropy>) ignored = loss_.ignore;
        detail::sample_log log{run, ignored};

        detail::batch<target> batch{run.graph.input, output, Loss::targets_per_sample(output)};
        const auto shown = detail::spaced_samples(data_->train.size(), detail::sample_log::pictures);
        batch.read(data_->train, shown, {});
        for (std::size_t i = 0; i < shown.size(); ++i) log.add_to_batch(sample_at(batch, i, shown[i]));
        detail::add_first_layer(run, net_->state(), batch.image(0));
        predict_all(batch, log);
        return run;
    }

  private:
    using target = typename Loss::target;
    static constexpr shape output = detail::graph_of<Net>.output();

    static detail::judged_sample sample_at(const detail::batch<target>& batch, std::size_t place,
                                           detail::index number) {
        constexpr detail::index targets = Loss::targets_per_sample(output);
        detail::judged_sample sample{number, batch.image(place)};
        if constexpr (std::same_as<target, int> && targets == output.pixels()) sample.labels = batch.targets_of(place);
        if constexpr (std::same_as<target, float> && targets == output.size()) sample.numbers = batch.targets_of(place);
        return sample;
    }

    /// With the kernels that validation has compiled already.
    [[gnu::cold]] void predict_all(detail::batch<target>& batch, detail::sample_log& log) const {
        constexpr detail::index at_once =
            std::clamp<detail::index>((1 << 22) / detail::graph_of<Net>.input.size(), 1, 256);
        const auto count = static_cast<detail::index>(data_->valid.size());
        cpu::for_each_prediction<Net>(net_->state(), threads_, loss_, data_->valid,
                                      detail::spaced_samples(count, count), batch, at_once,
                                      [&](const cpu::prediction& one) {
                                          detail::judged_sample sample = sample_at(batch, one.place, one.sample);
                                          sample.outputs = one.outputs;
                                          if (one.loss.count > 0) sample.loss = one.loss.mean();
                                          log.add_prediction(sample);
                                      });
    }

    const model<Net>* net_;
    const Data* data_;
    Loss loss_;
    int threads_;
    const recorder* training_;  // these two are the learner's
    const activation_stats* activations_ = nullptr;
};

template <class Net, class Data, class Loss, class... Rest>
inspector(learner<Net, Data, Loss, Rest...>&) -> inspector<Net, Data, Loss>;

}  // namespace KILN_ISA
}  // namespace kiln
