#pragma once

#include <algorithm>
#include <cstdio>
#include <functional>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include <kiln/data/data_set.hpp>
#include <kiln/run/inference_engine.hpp>
#include <kiln/run/trainer.hpp>
#include <kiln/train/channel_moments.hpp>
#include <kiln/train/fit_loop.hpp>
#include <kiln/train/metrics.hpp>
#include <kiln/train/schedule.hpp>

namespace kiln {

struct learner_options {
    int batch = 64;
    int threads = 0;  // 0: all cores
    /// Of the shuffling. By default, the model's.
    std::optional<kiln::seed> seed{};
    /// Where the table of epochs and the progress bar go; `nullptr` for nowhere.
    std::FILE* log = stdout;
};

inline namespace KILN_ISA {

/// Trains a model on a data set, with fastai's habits. The model and the data must outlive it. It checks all the data
/// when it is made, and gives the model the training set's normalisation unless it has one.
template <network_type Net, split_data Data, loss_function Loss, optimiser Optimiser = adam>
class learner : detail::loss_verdict<Net, Loss> {
  public:
    using target = typename Loss::target;
    static_assert(std::is_same_v<typename decltype(Data::train)::target, target>,
                  "kiln: the data's targets are not the loss's. The cross-entropies of classes take int labels; the "
                  "others take floats.");

    learner(model<Net>& net, Data& data, Loss loss, learner_options options = {})
        : learner(net, data, std::move(loss), Optimiser{}, options) {}

    /// A template, so that `{}` can only mean the options.
    template <std::same_as<Optimiser> Method>
    [[gnu::cold]] learner(model<Net>& net, Data& data, Loss loss, Method method, learner_options options = {})
        : net_(&net),
          data_(&data),
          threads_(options.threads),
          step_(net, std::move(loss), method, {options.threads}),
          loop_{static_cast<detail::index>(data.train.size()),
                options.batch,
                options.seed.value_or(net.state().random_seed()),
                options.log,
                detail::has_accuracy<Loss>,
                {}} {
        if (options.batch < 1) detail::fail("batch is {}; it must be at least 1", options.batch);
        if (loop_.samples < options.batch)
            detail::fail("the training set has {} samples, fewer than one batch of {}; use a smaller batch",
                         loop_.samples, options.batch);
        if constexpr (requires { data.train.classes(); } && std::is_same_v<target, int>) {
            if (data.train.classes() != 0 && data.train.classes() != output.channels)
                detail::fail("the training set has {} classes, but the network has {} outputs", data.train.classes(),
                             output.channels);
        }
        images_.resize(static_cast<std::size_t>(loop_.batch * input.size()));
        targets_.resize(static_cast<std::size_t>(loop_.batch * per_sample));
        detail::channel_moments moments{input};
        check(data.train, "training sample", &moments);
        check(data.valid, "validation sample", nullptr);
        if (!net.input_normalisation()) net.set_normalisation(moments.result());
    }

    /// Adds a column to the table, and a value to each result's `metrics`.
    template <metric<target> Metric>
    void add_metric(Metric measure) {
        loop_.metric_names.emplace_back(measure.name());
        metrics_.emplace_back(std::move(measure));
    }

    /// A flat rate, and the optimiser's own momentum.
    std::vector<epoch_result> fit(int epochs, double rate) {
        detail::require_rate("the rate", rate);
        return run(epochs, [&](double /*position*/) { return step_settings{rate, step_.method().momentum}; });
    }

    /// See `one_cycle`. The optimiser's state carries over from one fit to the next.
    std::vector<epoch_result> fit_one_cycle(int epochs, double peak_rate) {
        detail::require_rate("the rate", peak_rate);
        return run(epochs, [&](double position) { return one_cycle(peak_rate, position); });
    }

    /// The model's loss and metrics on the whole validation set.
    [[gnu::cold]] validation validate() {
        cpu::inference_engine engine{cpu::validation_program<Net>(), net_->state(), threads_};
        std::vector<float> outputs(static_cast<std::size_t>((loop_.batch + 1) * output.size()));
        float* unused_gradient = outputs.data() + (loop_.batch * output.size());
        tally loss;
        tally right;  // NOLINT(misc-const-correctness): it changes under a loss that has an accuracy
        std::vector<tally> scores(metrics_.size());
        const auto count = static_cast<detail::index>(data_->valid.size());
        for (detail::index first = 0; first < count; first += loop_.batch) {
            const detail::index size = std::min(loop_.batch, count - first);
            for (detail::index i = 0; i < size; ++i) read(data_->valid, first + i, i);
            engine.predict({images_.data(), static_cast<std::size_t>(size * input.size())},
                           {outputs.data(), static_cast<std::size_t>(size * output.size())});
            for (detail::index i = 0; i < size; ++i) {
                const float* values = outputs.data() + (i * output.size());
                const target* wanted = targets_.data() + (i * per_sample);
                loss +=
                    {step_.loss().sum(values, wanted, output, 0, unused_gradient), step_.loss().weight(wanted, output)};
                if constexpr (detail::has_accuracy<Loss>)
                    right += detail::accuracy_for(step_.loss())(values, wanted, output);
                for (std::size_t m = 0; m < scores.size(); ++m) scores[m] += metrics_[m](values, wanted, output);
            }
        }
        validation result{loss.mean(), right.mean(), {}};
        for (const tally& each : scores) result.metrics.push_back(each.mean());
        return result;
    }

  private:
    static constexpr shape input = detail::graph_of<Net>.input;
    static constexpr shape output = detail::graph_of<Net>.output();
    static constexpr detail::index per_sample = Loss::targets_per_sample(output);

    /// Into a place in the batch.
    template <class Set>
    void read(const Set& set, detail::index sample, detail::index place) {
        set.read(sample, std::span<float>{images_.data() + (place * input.size()), input.size()},
                 std::span<target>{targets_.data() + (place * per_sample), per_sample});
    }

    template <class Set>
    void check(const Set& set, const char* what, detail::channel_moments* moments) {
        if (set.size() == 0) return;
        if (set.image_shape() != input)
            detail::fail("each {} is {}, but the network takes {}", what, to_string(set.image_shape()),
                         to_string(input));
        if (static_cast<detail::index>(set.targets_per_sample()) != per_sample)
            detail::fail("each {} has {} targets, but the loss needs {} for an output of {}", what,
                         set.targets_per_sample(), per_sample, to_string(output));
        for (detail::index sample = 0; sample < static_cast<detail::index>(set.size()); ++sample) {
            read(set, sample, 0);
            if (!detail::all_finite(images_.data(), input.size()))
                detail::fail("{} {}: a pixel is NaN or infinite", what, sample);
            detail::total_weight(step_.loss(), {targets_.data(), per_sample}, output, what, sample);
            if (moments != nullptr) moments->add(images_.data());
        }
    }

    [[gnu::cold]] std::vector<epoch_result> run(int epochs, detail::function_ref<step_settings(double)> schedule) {
        const auto train = [&](std::span<const detail::index> chosen, step_settings now) {
            for (std::size_t i = 0; i < chosen.size(); ++i)
                read(data_->train, chosen[i], static_cast<detail::index>(i));
            return step_(images_, targets_, now);
        };
        return loop_.run(epochs, schedule, train, [&] { return validate(); });
    }

    model<Net>* net_;
    const Data* data_;
    int threads_;
    trainer<Net, Loss, Optimiser> step_;
    detail::fit_loop loop_;
    std::vector<std::function<tally(const float*, const target*, const shape&)>> metrics_;
    std::vector<float> images_;  // one batch
    std::vector<target> targets_;
};

template <class Net, class Data, class Loss, optimiser Optimiser>
learner(model<Net>&, Data&, Loss, Optimiser, learner_options = {}) -> learner<Net, Data, Loss, Optimiser>;

}  // namespace KILN_ISA
}  // namespace kiln
