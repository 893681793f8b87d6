#pragma once

#include <algorithm>
#include <chrono>
#include <exception>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include <kiln/core/function_ref.hpp>
#include <kiln/core/progress.hpp>
#include <kiln/core/rank_group.hpp>
#include <kiln/data/subsets.hpp>
#include <kiln/train/callback.hpp>
#include <kiln/train/epoch_log.hpp>

namespace kiln::detail {

using schedule_ref = function_ref<step_settings(double position)>;
using callback_list = std::vector<std::unique_ptr<any_callback>>;

/// Where a fit can be taken up again.
class fit_store {
  public:
    fit_store() = default;
    fit_store(const fit_store&) = delete;
    fit_store& operator=(const fit_store&) = delete;
    virtual ~fit_store() = default;

    /// Begins the next fit. If it was begun before, restores all as it was left, and says whether it was finished.
    virtual bool resume(fit_state& fit, schedule_ref schedule, const callback_list& callbacks) = 0;
    virtual void keep(fit_event after, const fit_state& fit, const callback_list& callbacks) = 0;
};

/// One batch of an epoch.
struct batch_order {
    std::span<const index> samples;
    std::span<const index> upcoming;  // the next batch's, if any
    std::span<const index> whole_epoch;
    index epoch;      // over all fits
    bool is_awaited;  // if not, its loss may come with a later batch's
};

/// Epochs and batches: a `learner` without its types.
struct fit_loop {
    index samples;
    index batch;
    seed shuffle_seed;
    model_state* weights;
    const rank_group* ranks;
    epoch_log log{};
    callback_list callbacks{};
    std::unique_ptr<fit_store> store{};
    std::function<bool()> wants_pause{};  // only with a store
    index epochs_done = 0;                // over all fits, so that no order comes twice

    /// Returns the losses of all batches since it last returned any, or none while a device runs behind.
    using train_ref = function_ref<std::span<const float>(const batch_order&, step_settings)>;

    [[nodiscard, gnu::cold]] fit_state new_fit(int epochs, optimiser_state& optimiser) const {
        if (epochs < 0) fail("epochs is {}; it cannot be negative", epochs);
        // A last, partial batch is dropped.
        return {epochs, samples / batch, log.metric_names, weights, &optimiser, ranks->is_first()};
    }

    [[gnu::cold]] std::vector<epoch_result> run(fit_state fit, schedule_ref schedule, train_ref train,
                                                function_ref<validation()> validate) {
        notify(fit_event::before_fit, fit);
        const bool was_finished = store && store->resume(fit, schedule, callbacks);
        log.print_heading();
        for (const epoch_result& row : fit.history) log.print_row(row);
        try {
            while (std::ssize(fit.history) < fit.epochs && !fit.is_stopped) run_epoch(fit, schedule, train, validate);
            if (!was_finished) notify(fit_event::after_fit, fit);
        } catch (const std::exception& cause) {
            abandon(fit, cause.what());
        } catch (...) {
            abandon(fit, "an exception of the program's own ended the fit");
        }
        epochs_done += divide_up(fit.batches_done, fit.batches);
        call_back(fit_event::at_end, fit);
        return fit.history;
    }

    [[gnu::cold]] void run_epoch(fit_state& fit, schedule_ref schedule, train_ref train,
                                 function_ref<validation()> validate) const {
        const auto start = std::chrono::steady_clock::now();
        const index epoch = std::ssize(fit.history);
        const std::vector<index> order =
            shuffled(samples, random_key{shuffle_seed, random_use::shuffle}[epochs_done + epoch]);
        const auto samples_of = [&](index i) {
            return std::span(order.data() + (i * batch), static_cast<std::size_t>(i < fit.batches ? batch : 0));
        };
        const bool is_watched =
            std::any_of(callbacks.begin(), callbacks.end(), [](const auto& each) { return each->watches_batches(); });
        {
            progress_bar bar{log.stream, fmt::format("epoch {}/{}", epoch + 1, fit.epochs), fit.batches};
            for (index i = fit.batches_done - (epoch * fit.batches); i < fit.batches; ++i) {
                fit.settings = schedule(static_cast<double>((epoch * fit.batches) + i) /
                                        static_cast<double>(fit.epochs * fit.batches));
                const std::span<const float> losses = train(
                    {samples_of(i), samples_of(i + 1), order, epochs_done + epoch, is_watched || i + 1 == fit.batches},
                    fit.settings);
                if (losses.empty()) continue;
                for (const float loss : losses) fit.train_loss.add(loss);
                fit.batch_loss = losses.back();
                fit.batches_done += std::ssize(losses);
                bar.show(i + 1, fit.train_loss.value());
                notify(fit_event::after_batch, fit);
                if (fit.is_stopped) return;
            }
            fit.history.push_back({validate(), static_cast<int>(epoch + 1), fit.train_loss.value()});
        }
        fit.history.back().seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
        log.print_row(fit.history.back());
        notify(fit_event::after_epoch, fit);
    }

    /// Only while an exception is handled.
    [[noreturn, gnu::cold]] void abandon(fit_state& fit, const char* cause) const {
        fit.failure = cause;
        call_back(fit_event::at_end, fit);
        throw;
    }

    void call_back(fit_event event, fit_state& fit) const {
        for (const auto& each : callbacks) each->notify(event, fit);
    }

    /// Any one rank can stop or pause the fit.
    void notify(fit_event event, fit_state& fit) const {
        const bool may_pause = wants_pause && (event == fit_event::after_batch || event == fit_event::after_epoch);
        double votes[2]{};
        auto& [to_stop, to_pause] = votes;
        ranks->together("running callbacks", [&] {
            call_back(event, fit);
            votes[0] = fit.is_stopped ? 1 : 0;
            votes[1] = may_pause && wants_pause() ? 1 : 0;
        });
        ranks->add_up(votes);
        fit.is_stopped = to_stop > 0;
        if (!store || event == fit_event::before_fit) return;
        const bool pauses = to_pause > 0 && !fit.is_stopped;
        ranks->together("keeping a checkpoint", [&] {
            if (fit.is_first_rank) store->keep(pauses ? fit_event::pause : event, fit, callbacks);
        });
        if (pauses)
            throw fit_paused(fmt::format("training paused after batch {} of {}, with a checkpoint", fit.batches_done,
                                         fit.epochs * fit.batches));
    }
};

}  // namespace kiln::detail
