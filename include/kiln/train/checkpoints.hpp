#pragma once

#include <chrono>
#include <filesystem>
#include <string>
#include <utility>
#include <vector>

#include <kiln/core/finite.hpp>
#include <kiln/io/weights.hpp>
#include <kiln/train/recipe.hpp>

namespace kiln::detail {

/// A file for each fit of a program, so that running it again finds the model as it was at the end of each. Random
/// numbers follow from the seeds and the counts of steps, so they need no state. See docs/files.md.
template <class Json = nlohmann::json>
class checkpoints final : public fit_store {
  public:
    /// Only the first rank uses the folder.
    [[gnu::cold]] checkpoints(std::filesystem::path folder, double interval, std::string recipe,
                              const rank_group& ranks)
        : folder_(std::move(folder)), interval_(interval), learner_recipe_(std::move(recipe)), ranks_(&ranks) {
        if (is_nan(interval) || interval < 0)
            fail("the seconds between checkpoints are {}; they cannot be negative", interval);
        if (ranks.is_first()) prepare_folder(folder_, "checkpoints");
    }

    [[gnu::cold]] bool resume(fit_state& fit, schedule_ref schedule, const callback_list& callbacks) override {
        path_ = folder_ / fmt::format("fit-{}.safetensors", ++fits_);
        recipe_ = learner_recipe_ + fit_recipe(fit, schedule, callbacks);
        last_write_ = clock::now();
        bool is_found = false;
        std::string bytes;  // for the other ranks, which may not share a file system
        ranks_->together("looking for a checkpoint", [&] {
            if (!ranks_->is_first()) return;
            remove_unfinished_files(path_);
            is_found = std::filesystem::exists(path_);
            if (!is_found || ranks_->is_alone()) return;
            const input_file file{path_};
            bytes = file.read_all(file.size());
        });
        ranks_->take_from_first(bytes);
        bool is_finished = false;
        ranks_->together("reading a checkpoint", [&] {
            if (is_found || !bytes.empty())
                is_finished =
                    restore(is_found ? input_file{path_} : input_file{std::as_bytes(std::span(bytes)), path_.string()},
                            fit, callbacks);
        });
        return is_finished;
    }

    [[gnu::cold]] void keep(fit_event after, const fit_state& fit, const callback_list& callbacks) override {
        if (after == fit_event::after_batch &&
            std::chrono::duration<double>(clock::now() - last_write_).count() < interval_)
            return;
        const progress counts{static_cast<double>(fit.batches_done),
                              fit.train_loss,
                              fit.is_stopped ? 1.0 : 0.0,
                              after == fit_event::after_fit ? 1.0 : 0.0,
                              static_cast<double>(fit.optimiser->groups.frozen()),
                              static_cast<double>(fit.optimiser->steps)};
        std::vector<double> history;
        for (const epoch_result& row : fit.history) {
            history.insert(history.end(), {row.train_loss, row.valid_loss, row.accuracy, row.seconds});
            history.insert(history.end(), row.metrics.begin(), row.metrics.end());
        }
        std::vector<tensor_to_write> tensors{
            {named("progress"), "F64", {progress_numbers}, bytes_of(&counts, 1)},
            {named("history"), "F64", {std::ssize(history)}, bytes_of(history.data(), std::ssize(history))}};
        add_tensors(*fit.weights, tensors);
        for_each_state(
            *fit.weights, fit.optimiser->values.read(), [&](const std::string& name, std::span<const float> values) {
                tensors.push_back({name, "F32", {std::ssize(values)}, bytes_of(values.data(), std::ssize(values))});
            });
        std::vector<std::string> states(callbacks.size());
        for (std::size_t i = 0; i < states.size(); ++i) {
            states[i] = callbacks[i]->save_state();
            tensors.push_back({named(fmt::format("callback.{}", i)), "U8", {std::ssize(states[i])}, states[i]});
        }
        text_pairs metadata = metadata_of(*fit.weights);
        metadata.emplace_back(recipe_key, recipe_);
        write_safetensors(path_, tensors, metadata);
        last_write_ = clock::now();
    }

  private:
    using clock = std::chrono::steady_clock;
    static constexpr const char* recipe_key = "kiln.recipe";

    struct progress {
        double batches_done = 0;
        moving_average train_loss;
        double is_stopped = 0;
        double is_finished = 0;
        double frozen_groups = 0;  // a callback may have changed these two
        double optimiser_steps = 0;
    };
    static constexpr index progress_numbers = sizeof(progress) / sizeof(double);

    static std::string named(const std::string& tensor) { return checkpoint_prefix + tensor; }

    template <class Floats, class Visitor>
    static void for_each_state(const model_state& weights, Floats& all, Visitor visit) {
        for (index first = 0; first < all.size(); first += weights.size())
            for_each_tensor(weights.graph(), [&](tensor_id id) {
                if (!is_trained(id.role)) return;
                visit(named(fmt::format("optimiser.{}.{}", first / weights.size(), tensor_name(weights.graph(), id))),
                      {all.data() + first + weights.offset_of(id), weights.tensor(id).size()});
            });
    }

    /// Says whether the fit was finished.
    [[gnu::cold]] bool restore(input_file source, fit_state& fit, const callback_list& callbacks) const {
        const safetensors_reader<Json> file{std::move(source)};
        model_state weights = *fit.weights;
        read_model(file, std::nullopt, weights);
        if (!file.metadata().contains(recipe_key)) fail("{} is a weight file, not a checkpoint", file.name());
        if (const std::string& stored = file.metadata().at(recipe_key); stored != recipe_) {
            const line_difference line{stored, recipe_};
            fail(
                R"({} is from another run: it has "{:.200}", where this one has "{}". To start afresh, remove its folder or name another)",
                file.name(), line.first, line.second);
        }
        aligned_floats optimiser{fit.optimiser->values.read().size()};
        for_each_state(weights, optimiser, [&](const std::string& name, std::span<float> values) {
            file.read_floats(name, {std::ssize(values)}, values);
        });
        progress counts;
        file.read(named("progress"), "F64", {progress_numbers}, std::span(&counts, 1));
        read_progress(counts, file.template read_list<double>(named("history"), "F64"), fit);
        for (std::size_t i = 0; i < callbacks.size(); ++i) {
            const auto saved = file.template read_list<char>(named(fmt::format("callback.{}", i)), "U8");
            callbacks[i]->load_state({saved.data(), saved.size()});
        }
        *fit.weights = std::move(weights);
        fit.optimiser->values = std::move(optimiser);
        fit.optimiser->groups.freeze_to(static_cast<int>(counts.frozen_groups));
        fit.optimiser->steps = static_cast<index>(counts.optimiser_steps);
        fit.optimiser->all_steps += fit.batches_done;
        return counts.is_finished != 0;
    }

    [[gnu::cold]] void read_progress(const progress& counts, const std::vector<double>& history, fit_state& fit) const {
        const index width = 4 + std::ssize(fit.metric_names);
        const index rows = std::ssize(history) / width;
        const auto through = [&](index epochs) {
            return static_cast<double>(std::min<index>(epochs, fit.epochs) * fit.batches);
        };
        const bool fits_optimiser =
            is_within(counts.frozen_groups, 0, fit.optimiser->groups.size() - 1) &&
            is_within(counts.optimiser_steps, 0, static_cast<double>(fit.optimiser->all_steps) + counts.batches_done);
        if (!fits_optimiser || rows * width != std::ssize(history) || rows > fit.epochs ||
            !is_within(counts.batches_done, through(rows), through(rows + 1)))
            fail("{} is damaged: it has {} figures of epochs after {} batches", path_.string(), history.size(),
                 counts.batches_done);
        for (const double* row = history.data(); row != history.data() + history.size(); row += width)
            fit.history.push_back(
                {{row[1], row[2], {row + 4, row + width}}, static_cast<int>(fit.history.size()) + 1, row[0], row[3]});
        fit.batches_done = static_cast<index>(counts.batches_done);
        fit.train_loss = counts.train_loss;
        fit.is_stopped = counts.is_stopped != 0;
    }

    std::filesystem::path folder_;
    double interval_;  // seconds
    std::string learner_recipe_;
    const rank_group* ranks_;
    int fits_ = 0;
    std::filesystem::path path_;  // these three are of the fit in hand
    std::string recipe_;
    clock::time_point last_write_;
};

}  // namespace kiln::detail
