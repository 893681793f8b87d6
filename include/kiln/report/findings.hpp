#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include <kiln/core/finite.hpp>
#include <kiln/report/run_record.hpp>

/// What went wrong in a run, in plain words. docs/reports.md lists the rules.
namespace kiln {

enum class symptom : std::uint8_t {
    stopped,
    no_better_than_guessing,
    dead_layer,
    exploding_layer,
    loss_rose,
    overfitting
};

struct finding {
    symptom kind;
    std::string layer;  // if it is about one
    std::string text;
};

namespace detail {

[[gnu::cold]] inline void check_guessing(const run_record& run, std::vector<finding>& found) {
    std::map<int, double> truths;
    double all = 0;
    double right = 0;
    for (const auto& [cell, count] : run.confusion) {
        truths[cell.first] += static_cast<double>(count);
        all += static_cast<double>(count);
        right += cell.first == cell.second ? static_cast<double>(count) : 0;
    }
    if (truths.size() < 2) return;
    const auto& [commonest, count] = *std::max_element(
        truths.begin(), truths.end(), [](const auto& a, const auto& b) { return a.second < b.second; });
    if (all - right < 0.98 * (all - count)) return;
    found.push_back({symptom::no_better_than_guessing, "",
                     fmt::format("accuracy is {:.1f}%, and always answering \"{}\" would give {:.1f}%; the model has "
                                 "learnt next to nothing",
                                 100 * right / all, run.class_name(commonest), 100 * count / all)});
}

/// The first layer to read this one's output, or null if it is the last.
inline const node* reader_of(const graph_view& graph, const node& layer) {
    const auto value = (&layer - graph.begin()) + 1;
    const node* reader = std::find_if(graph.begin(), graph.end(),
                                      [&](const node& each) { return each.input == value || each.second == value; });
    return reader == graph.end() ? nullptr : reader;
}

/// Whether this is a batchnorm, or one comes before the next convolution, which makes the layer's scale harmless.
inline bool is_normalised(const graph_view& graph, const node& layer) {
    const node* next = layer.op == operation::batchnorm ? &layer : reader_of(graph, layer);
    while (next != nullptr && next->parameter_count() == 0) next = reader_of(graph, *next);
    return next != nullptr && next->op == operation::batchnorm;
}

/// Values near zero only matter to a hidden layer's activation. Logits are mostly negative in a healthy network.
inline bool feeds_activation(const graph_view& graph, const node& layer) {
    const node* next = reader_of(graph, layer);
    return next != nullptr && next->op == operation::activation && reader_of(graph, *next) != nullptr;
}

[[gnu::cold]] inline void check_layer(const run_record& run, const node& layer, std::vector<finding>& found) {
    constexpr double dead_share = 0.95;
    constexpr double explosion = 100;
    const std::string name = layer.name.text;
    const std::vector<activation_record> records = run.activations.of(name);
    if (records.empty()) return;
    const bool has_batchnorm = is_normalised(run.graph, layer);
    const char* remedy = has_batchnorm ? "lower the rate" : "lower the rate or add batchnorm";

    // The tail that is furthest above the limit in all, so that one lively batch does not hide a dead layer.
    index dead = 0;
    double excess = 0;
    double sum = 0;
    for (auto each = records.rbegin(); each != records.rend(); ++each) {
        sum += each->near_zero - dead_share;
        if (sum > excess) excess = sum, dead = each - records.rbegin() + 1;
    }
    if (feeds_activation(run.graph, layer) && dead * 10 >= std::ssize(records)) {
        const index from = dead == std::ssize(records) ? 1 : records.rbegin()[dead].batch + 1;
        found.push_back({symptom::dead_layer, name,
                         fmt::format("layer {}: {:.0f}% of activations are near zero from batch {} on; {}", name,
                                     100 * (dead_share + (excess / static_cast<double>(dead))), from,
                                     from == 1 ? "check the input's normalisation and the initial weights" : remedy)});
    }

    const activation_record& peak = *std::max_element(
        records.begin(), records.end(), [](const auto& a, const auto& b) { return a.deviation < b.deviation; });
    if (!has_batchnorm && peak.deviation > explosion * std::max(records.front().deviation, 1.0))
        found.push_back(
            {symptom::exploding_layer, name,
             fmt::format("layer {}: the deviation of activations grew from {:.2g} to {:.3g} by batch {}; {}", name,
                         records.front().deviation, peak.deviation, peak.batch, remedy)});
}

/// A rise counts only if it undoes much of what was learnt: near zero, noise alone doubles a loss.
[[gnu::cold]] inline void check_training_loss(const std::vector<batch_record>& batches, std::vector<finding>& found) {
    constexpr index settling = 10;  // the first batches of a fit, whose moving average is of too few
    index start = 1;
    const batch_record* best = nullptr;
    const batch_record* from = nullptr;
    const batch_record* peak = nullptr;
    for (const batch_record& each : batches) {
        if (each.smooth_loss == each.loss) start = each.batch;
        if (each.batch < start + settling) continue;
        if (best == nullptr || each.smooth_loss < best->smooth_loss) best = &each;
        const bool has_risen = best->smooth_loss > 0 && each.smooth_loss > 2 * best->smooth_loss &&
                               each.smooth_loss - best->smooth_loss > batches.front().smooth_loss / 4;
        if (has_risen && (peak == nullptr || each.smooth_loss > peak->smooth_loss)) from = best, peak = &each;
    }
    if (peak == nullptr) return;
    found.push_back({symptom::loss_rose, "",
                     fmt::format("the training loss rose from {:.3g} at batch {} to {:.3g} at batch {}; lower the rate",
                                 from->smooth_loss, from->batch, peak->smooth_loss, peak->batch)});
}

[[gnu::cold]] inline void check_overfitting(const std::vector<epoch_record>& epochs, std::vector<finding>& found) {
    if (epochs.empty()) return;
    const epoch_record& last = epochs.back();
    const epoch_record& best = *std::min_element(
        epochs.begin(), epochs.end(), [](const auto& a, const auto& b) { return a.valid_loss < b.valid_loss; });
    if (is_nan(last.valid_loss) || !(last.epoch - best.epoch >= 2 && last.valid_loss > 1.2 * best.valid_loss &&
                                     last.train_loss < std::min(best.train_loss, last.valid_loss)))
        return;
    found.push_back(
        {symptom::overfitting, "",
         fmt::format("the validation loss rose from {:.3g} after epoch {} to {:.3g} while the training loss "
                     "fell; the model overfits, so train for fewer epochs or augment the data",
                     best.valid_loss, best.epoch, last.valid_loss)});
}

}  // namespace detail

/// Empty if nothing looks wrong.
[[gnu::cold]] inline std::vector<finding> diagnose(const run_record& run) {
    std::vector<finding> found;
    if (!run.training.failure().empty()) found.push_back({symptom::stopped, "", run.training.failure()});
    detail::check_guessing(run, found);
    for (const detail::node& layer : run.graph)
        if (layer.parameter_count() > 0 && !run.activations.layers().empty()) detail::check_layer(run, layer, found);
    detail::check_training_loss(run.training.batches(), found);
    detail::check_overfitting(run.training.epochs(), found);
    return found;
}

}  // namespace kiln
