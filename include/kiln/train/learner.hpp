#pragma once

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include <kiln/run/trainer.hpp>
#include <kiln/train/checkpoints.hpp>
#include <kiln/train/data_check.hpp>
#include <kiln/train/feeder.hpp>
#include <kiln/train/rate_finder.hpp>
#include <kiln/train/schedule.hpp>

namespace kiln {

struct learner_options {
    int batch = 64;
    int threads = 0;  // 0: all cores
    /// Of the shuffling and the augmentation. By default, the model's.
    std::optional<kiln::seed> seed{};
    /// Where the table of epochs and the progress bar go; `nullptr` for nowhere.
    std::FILE* log = stdout;
    augmentation augment{};
};

struct fine_tuning {
    double rate = 2e-3;
    int frozen_epochs = 1;
    double earliest_share = 0.01;  // of the head's rate that the first group gets, once it is unfrozen
};

inline namespace KILN_ISA {

/// Trains a model on a data set, with fastai's habits. The model and the data must outlive it. It checks all the data
/// when it is made, and gives the model the training set's class names and preprocessing, and its normalisation unless
/// it has one.
template <network_type Net, split_data Data, loss_function Loss, optimiser Optimiser = adam, device Device = on_cpu>
class learner : detail::loss_verdict<Net, Loss> {
  public:
    using target = typename Loss::target;
    static_assert(std::is_same_v<typename decltype(Data::train)::target, target>,
                  "kiln: the data's targets are not the loss's. The cross-entropies of classes take int labels; the "
                  "others take floats.");

    learner(model<Net>& net, Data& data, Loss loss, learner_options options = {})
        : learner(net, data, std::move(loss), Optimiser{}, options) {}

    /// Templates, so that `{}` can only mean the options.
    template <std::same_as<Device> Chosen>
    learner(model<Net>& net, Data& data, Loss loss, Chosen /*device*/, learner_options options = {})
        : learner(net, data, std::move(loss), Optimiser{}, options) {}
    template <std::same_as<Device> Chosen>
    learner(model<Net>& net, Data& data, Loss loss, Optimiser method, Chosen /*device*/, learner_options options = {})
        : learner(net, data, std::move(loss), method, options) {}
    template <std::same_as<Optimiser> Method>
    [[gnu::cold]] learner(model<Net>& net, Data& data, Loss loss, Method method, learner_options options = {})
        : net_(&net),
          data_(&data),
          step_(net, std::move(loss), method, {options.threads}),
          feeding_{options.batch, ranks().threads(options.threads), options.augment,
                   options.seed.value_or(net.state().random_seed()), &ranks()},
          loop_{static_cast<detail::index>(data.train.size()),
                options.batch,
                feeding_.shuffle_seed,
                &net.state(),
                &ranks(),
                {is_first_rank() ? options.log : nullptr, detail::has_accuracy<Loss>}},
          feed_(feeding_) {
        if (options.batch < 1) detail::fail("batch is {}; it must be at least 1", options.batch);
        if (options.batch < ranks().place().parts)
            detail::fail("batch is {}, which is less than a sample for each of {} ranks", options.batch,
                         ranks().place().parts);
        if (loop_.samples < options.batch)
            detail::fail("the training set has {} samples, fewer than one batch of {}; use a smaller batch",
                         loop_.samples, options.batch);
        options.augment.check();
        detail::check_and_adopt(data, step_.loss(), net.state());
        if constexpr (detail::has_ranks<Device>) require_first_ranks_recipe(ranks(), recipe());
    }

    /// Adds a column to the table, and a value to each result's `metrics`.
    template <metric<target> Metric>
    void add_metric(Metric measure) {
        loop_.log.metric_names.emplace_back(measure.name());
        metrics_.emplace_back(std::move(measure));
    }

    /// Returns the learner's own copy. If that has `attach(learner&)`, it is called first.
    template <callback Callback>
    Callback& add_callback(Callback watch) {
        auto added = std::make_unique<detail::held_callback<Callback>>(std::move(watch));
        Callback& own = added->held;
        if constexpr (requires { own.attach(*this); }) own.attach(*this);
        loop_.callbacks.push_back(std::move(added));
        return own;
    }

    /// From now on each fit keeps a checkpoint in this folder: after every epoch, and this often within one. When the
    /// same program runs again, its fits take up where they were.
    [[gnu::cold]] void checkpoint_to(const std::filesystem::path& folder, double seconds = 300) {
        loop_.store = std::make_unique<detail::checkpoints<>>(folder, seconds, recipe(), ranks());
    }

    /// From now on `is_wanted()` is asked after each batch. If so, the fit writes its checkpoint and throws
    /// `fit_paused`.
    void pause_when(std::function<bool()> is_wanted) {
        if (!loop_.store) detail::fail("pause_when needs somewhere to keep the fit; call checkpoint_to first");
        loop_.wants_pause = std::move(is_wanted);
    }

    /// See `trainer`.
    void set_groups(const std::vector<std::string>& starts) { step_.set_groups(starts); }
    [[nodiscard]] int groups() const { return step_.groups(); }
    void freeze_to(int group) { step_.freeze_to(group); }
    void freeze() { freeze_to(groups() - 1); }
    void unfreeze() { freeze_to(0); }
    std::span<const activation_summary> observe_activations()
        requires detail::trains_on_cpus<Device>
    {
        return step_.observe_activations();
    }

    [[nodiscard]] const model<Net>& net() const { return *net_; }
    [[nodiscard]] const Data& data() const { return *data_; }
    [[nodiscard]] const Loss& loss() const { return step_.loss(); }
    [[nodiscard]] int threads() const { return feeding_.threads; }
    /// Under `on_mpi`, the one that should print and write files; otherwise always.
    [[nodiscard]] static bool is_first_rank() { return ranks().is_first(); }

    /// A rate for each group, in even ratios from the first's to the last's.
    [[nodiscard]] std::vector<double> spread(double first, double last) const {
        std::vector<double> rates(static_cast<std::size_t>(groups()), last);
        for (int group = 0; group + 1 < groups(); ++group) {
            const double through = 1.0 * group / (groups() - 1);
            rates[static_cast<std::size_t>(group)] = std::pow(first, 1 - through) * std::pow(last, through);
        }
        return rates;
    }

    /// A flat rate, or one for each group, and the optimiser's own momentum.
    std::vector<epoch_result> fit(int epochs, double rate) { return fit(epochs, for_all(rate)); }
    std::vector<epoch_result> fit(int epochs, const std::vector<double>& rates) {
        const double rate = use_rates(rates);
        return run(epochs, [&](double /*position*/) { return step_settings{rate, step_.method().momentum}; });
    }

    /// See `one_cycle`. The optimiser's state carries over from one fit to the next.
    std::vector<epoch_result> fit_one_cycle(int epochs, double peak_rate, const cycle_shape& cycle = {}) {
        return fit_one_cycle(epochs, for_all(peak_rate), cycle);
    }
    std::vector<epoch_result> fit_one_cycle(int epochs, const std::vector<double>& peak_rates,
                                            const cycle_shape& cycle = {}) {
        cycle.check();
        const double peak = use_rates(peak_rates);
        return run(epochs, [&](double position) { return one_cycle(peak, position, cycle); });
    }

    /// fastai's: the head and the batchnorms, then `epochs` of everything at half the rate. Returns the epochs of both.
    std::vector<epoch_result> fine_tune(int epochs, const fine_tuning& how = {}) {
        if (epochs < 0) detail::fail("epochs is {}; it cannot be negative", epochs);
        detail::require_rate("earliest_share", how.earliest_share);
        freeze();
        std::vector<double> rates = for_all(how.rate / 10);
        rates.back() = how.rate;
        std::vector<epoch_result> history = fit_one_cycle(how.frozen_epochs, rates, {.warm_up = 0.99});
        unfreeze();
        for (epoch_result& row :
             fit_one_cycle(epochs, spread(how.rate / 2 * how.earliest_share, how.rate / 2), {0.3, 0.2}))
            history.push_back(std::move(row));
        return history;
    }

    /// fastai's: tries ever higher rates, and suggests one. It leaves no trace in the model or in later fits.
    [[gnu::cold]] rate_search lr_find(const rate_range& range = {}) {
        use_rates(for_all(1));
        share_model();
        feed_.begin_fit(*data_, step_);
        return detail::find_rate(loop_, step_.engine().optimiser(), range, step_.method().momentum, batch_trainer());
    }

    /// The model's loss and metrics on the whole validation set.
    [[gnu::cold]] validation validate() {
        share_model();
        feed_.forget_validation_set();
        return validate_within_fit();
    }

  private:
    static const detail::rank_group& ranks() { return detail::ranks_of<Device>(); }
    void share_model() {
        if constexpr (detail::has_ranks<Device>) take_first_ranks_model(ranks(), net_->state());
    }

    [[nodiscard]] std::vector<double> for_all(double rate) const {
        return std::vector<double>(static_cast<std::size_t>(groups()), rate);
    }

    /// Returns the highest, of which the groups then take their shares.
    double use_rates(std::vector<double> rates) {
        double highest = 0;
        for (const double rate : rates) {
            detail::require_rate("the rate", rate);
            highest = std::max(highest, rate);
        }
        for (double& rate : rates) rate = highest > 0 ? rate / highest : 1;
        step_.set_rate_factors(rates);
        return highest;
    }

    [[nodiscard, gnu::cold]] std::string recipe() const {
        return cpu::learner_recipe(*data_, step_, net_->state(), feeding_);
    }

    auto batch_trainer() {
        return [this](const detail::batch_order& next, step_settings now) {
            return feed_.train(data_->train, step_, next, now);
        };
    }

    [[gnu::cold]] validation validate_within_fit() {
        detail::scores<target> scores{metrics_};
        feed_.validate(data_->valid, net_->state(), step_, scores);
        return scores.result();
    }

    [[gnu::cold]] std::vector<epoch_result> run(int epochs, detail::schedule_ref schedule) {
        fit_state fit = loop_.new_fit(epochs, step_.engine().optimiser());
        share_model();
        if constexpr (detail::has_ranks<Device>)
            require_first_ranks_recipe(ranks(), (loop_.store ? "checkpoints\n" : "no checkpoints\n") +
                                                    fit_recipe(fit, schedule, loop_.callbacks));
        feed_.begin_fit(*data_, step_);
        auto history = loop_.run(std::move(fit), schedule, batch_trainer(), [&] { return validate_within_fit(); });
        net_->state().numbers().write();  // so that spans of the model hold, and threads may share it
        return history;
    }

    model<Net>* net_;
    const Data* data_;
    trainer<Net, Loss, Optimiser, Device> step_;
    detail::feeding feeding_;
    detail::fit_loop loop_;
    back_end::feeder<Device, Net, Loss> feed_;
    std::vector<typename detail::scores<target>::measure> metrics_;
};

template <class Net, class Data, class Loss, optimiser Optimiser>
learner(model<Net>&, Data&, Loss, Optimiser, learner_options = {}) -> learner<Net, Data, Loss, Optimiser>;
template <class Net, class Data, class Loss, device Device>
learner(model<Net>&, Data&, Loss, Device, learner_options = {}) -> learner<Net, Data, Loss, adam, Device>;
template <class Net, class Data, class Loss, optimiser Optimiser, device Device>
learner(model<Net>&, Data&, Loss, Optimiser, Device, learner_options = {})
    -> learner<Net, Data, Loss, Optimiser, Device>;

}  // namespace KILN_ISA
}  // namespace kiln
