#pragma once

#include <optional>
#include <vector>

#include <fmt/format.h>

#include <kiln/report/inspector.hpp>

#include "device.hpp"
#include "interruption.hpp"
#include "reports.hpp"

namespace example {

/// Gives `fit` a learner as the flags say, saves the model and then writes a report if asked, and returns the last
/// epoch's figures.
template <kiln::network_type Net, kiln::split_data Data, kiln::loss_function Loss, class Fit>
kiln::epoch_result train(kiln::model<Net>& net, const Data& data, const Loss& loss, const flags& chosen, Fit fit) {
    if (chosen.device != device_name)
        throw kiln::error(
            fmt::format("this program is built for --device {}; examples/run builds it for either", device_name));
    if (chosen.ranks > 0 && chosen.ranks != ranks)
        throw kiln::error(
            fmt::format("this program runs as {} rank(s); start it through examples/run for --ranks", ranks));
    kiln::learner learn{
        net, data, loss, device{}, {.batch = chosen.batch, .threads = chosen.threads, .seed = kiln::seed{chosen.seed}}};
    std::optional<kiln::inspector<Net, const Data, Loss>> look;
    std::optional<kiln::rate_search> search;
    if (prepare_reports(chosen)) {
        if (chosen.weights.empty()) search = learn.lr_find();  // its 100 steps could outlast a fine-tuning
        look.emplace(learn);
    }
    const auto report = [&] {
        if (!look || !learn.is_first_rank()) return;
        kiln::run_record run = look->record(chosen.data.string());
        run.search = search;
        write_reports(chosen, {&run, 1}, "Training report");
    };
    interruption guard{learn.is_first_rank() ? chosen.checkpoints : "unused"};
    learn.checkpoint_to(guard.folder());
    learn.pause_when(interruption::is_asked_for);
    // mpirun may kill a rank before it can say so.
    if (ranks > 1) fmt::print("Checkpoints are in {}\n", guard.folder().string());
    std::vector<kiln::epoch_result> history;
    try {
        history = fit(learn);
    } catch (const kiln::divergence&) {
        report();
        throw;
    } catch (const kiln::fit_paused& pause) {
        if (learn.is_first_rank()) guard.keep(pause.what());
        throw;
    }
    if (!chosen.save.empty() && learn.is_first_rank()) {
        try {
            kiln::save(net, chosen.save);
        } catch (const kiln::error&) {
            guard.keep("The model is trained, but not saved");
            throw;
        }
        fmt::print("Saved {}\n", chosen.save.string());
    }
    report();
    return history.back();
}

/// A new model, with 1cycle.
template <kiln::network_type Net, kiln::split_data Data, kiln::loss_function Loss>
kiln::epoch_result train(const Data& data, const Loss& loss, const flags& chosen) {
    fmt::print("{}\n", kiln::summary<Net>());
    kiln::model<Net> net{kiln::seed{chosen.seed}};
    return train(net, data, loss, chosen, [&](auto& learn) { return learn.fit_one_cycle(chosen.epochs, chosen.rate); });
}

template <kiln::network_type Net>
void classify(const flags& chosen) {
    const auto last = train<Net>(kiln::load_mnist(chosen.data), kiln::cross_entropy{}, chosen);
    fmt::print("Accuracy: {:.2f}%\n", 100 * last.accuracy);
}

}  // namespace example
