#pragma once

#include <functional>
#include <span>
#include <vector>

#include <kiln/run/trainer.hpp>
#include <kiln/train/batch.hpp>
#include <kiln/train/fit_loop.hpp>
#include <kiln/train/metrics.hpp>
#include <kiln/train/predictions.hpp>

/// How a `learner`'s data reaches its device.
namespace kiln {
namespace detail {

struct feeding {
    index batch;
    int threads;
    augmentation augment;
    seed shuffle_seed;
    const rank_group* ranks;

    [[nodiscard]] bool augments() const { return augment != augmentation{}; }
    [[nodiscard]] random_key augmentation_key(index epoch) const {
        return random_key{shuffle_seed, random_use::augmentation}[epoch];
    }
};

/// The figures of a validation, while they are added up.
template <class Target>
struct scores {
    using measure = std::function<tally(const float*, const Target*, const shape&)>;

    std::span<const measure> measures;
    tally loss{};
    tally right{};
    std::vector<tally> metrics = std::vector<tally>(measures.size());

    void add_metrics(const float* values, const Target* wanted, const shape& output) {
        for (std::size_t m = 0; m < metrics.size(); ++m) metrics[m] += measures[m](values, wanted, output);
    }
    void add_up(const rank_group& ranks) {
        const auto add = [&](tally& own) {
            ranks.add_up({&own.sum, 1});
            ranks.add_up({&own.count, 1});
        };
        add(loss);
        add(right);
        for (tally& each : metrics) add(each);
    }
    [[nodiscard]] validation result() const {
        validation all{loss.mean(), right.mean(), {}};
        for (const tally& each : metrics) all.metrics.push_back(each.mean());
        return all;
    }
};

/// Reads this rank's share of each batch on the host.
template <class Net, class Loss>
class host_feeder {
  public:
    using target = typename Loss::target;
    static constexpr shape input = graph_of<Net>.input;
    static constexpr shape output = graph_of<Net>.output();

    explicit host_feeder(const feeding& chosen) : how(chosen) {}

    template <data_set Set, class Trainer>
    void add_step(const Set& set, Trainer& step, const batch_order& next, step_settings now) {
        how.ranks->together("reading a batch", [&] {
            const std::span<const index> own = how.ranks->own_share(next.samples);
            read.read(set, own, how.ranks->own_share(next.upcoming));
            if (how.augments()) read.augment(how.augment, how.augmentation_key(next.epoch), own, how.threads);
        });
        step.add_step(read.images(), read.targets(), now);
    }

  protected:
    feeding how;
    batch<target> read{input, output, Loss::targets_per_sample(output)};
};

}  // namespace detail

inline namespace KILN_ISA {
namespace back_end {

/// For CPUs; each other device has a specialisation.
template <class Device, class Net, class Loss>
class feeder : public detail::host_feeder<Net, Loss> {
    using base = detail::host_feeder<Net, Loss>;

  public:
    using base::base;

    template <split_data Data, class Trainer>
    void begin_fit(const Data& /*data*/, Trainer& /*step*/) {}
    void forget_validation_set() {}

    /// Returns the losses of the steps that have ended since it last returned any.
    template <data_set Set, class Trainer>
    std::span<const float> train(const Set& set, Trainer& step, const detail::batch_order& next, step_settings now) {
        this->add_step(set, step, next, now);
        return step.engine().losses();
    }

    template <data_set Set, class Trainer>
    void validate(const Set& set, const detail::model_state& model, Trainer& step,
                  detail::scores<typename Loss::target>& scores) {
        const detail::feeding& how = this->how;
        const auto add = [&](const cpu::prediction& one) {
            const auto* wanted = this->read.targets_of(one.place);
            scores.loss += one.loss;
            if constexpr (detail::has_accuracy<Loss>)
                scores.right += detail::accuracy_for(step.loss())(one.outputs, wanted, base::output);
            scores.add_metrics(one.outputs, wanted, base::output);
        };
        how.ranks->together(fmt::format("validating with {} added metrics", scores.metrics.size()), [&] {
            const auto count = static_cast<detail::index>(set.size());
            const std::vector<detail::index> all = detail::spaced_samples(count, count);
            cpu::for_each_prediction<Net>(model, how.threads, step.loss(), set, how.ranks->own_share(std::span(all)),
                                          this->read,
                                          detail::divide_up<detail::index>(how.batch, how.ranks->place().parts), add);
        });
        scores.add_up(*how.ranks);
    }
};

}  // namespace back_end
}  // namespace KILN_ISA
}  // namespace kiln
