#pragma once

#include <array>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include <kiln/core/bytes.hpp>
#include <kiln/core/text.hpp>
#include <kiln/io/safetensors.hpp>
#include <kiln/train/feeder.hpp>
#include <kiln/train/fit_loop.hpp>

/// A recipe has a line for each thing that a result depends on. A checkpoint must have the recipe of the run that takes
/// it up, and every rank that of the first. Checkpoints store these lines, so they cannot change.
namespace kiln {
namespace detail {

inline std::size_t hash_of(std::string_view bytes) { return std::hash<std::string_view>{}(bytes); }

[[nodiscard, gnu::cold]] inline std::string fit_recipe(const fit_state& fit, schedule_ref schedule,
                                                       const callback_list& callbacks) {
    const auto rounded = [](double number) { return fmt::format("{:.6g}", number); };
    const auto settings = [&](double position) {
        return fmt::format("{:.6g} at {:.6g}", schedule(position).rate, schedule(position).momentum);
    };
    std::string training_settings;  // which a signature leaves out
    for (const node& layer : fit.weights->graph()) {
        if (layer.op == operation::dropout) training_settings += fmt::format(" p={}", layer.setting);
        if (layer.op == operation::batchnorm) training_settings += fmt::format(" {}", layer.momentum);
    }
    const parameter_groups& groups = fit.optimiser->groups;
    const normalisation scaling = fit.weights->input_normalisation().value_or(normalisation::none());
    return fmt::format(
        "epochs {}\nrates and momenta {}\ngroups from layers {}, {} frozen, with rates times {}\nmetrics "
        "{}\ncallbacks {}\ndropouts and batchnorm momenta{}\n"
        "normalisation {} and {}\nsteps before {} and {}\nstarting weights {:x}\n",
        fit.epochs, joined(std::array{0.0, 0.25, 0.5, 0.99}, settings), list_text(groups.starts()), groups.frozen(),
        joined(groups.factors(), rounded), joined(fit.metric_names, json_string),
        joined(callbacks, [](const auto& each) { return each->settings(); }), training_settings,
        joined(scaling.mean(), rounded), joined(scaling.deviation(), rounded), fit.optimiser->all_steps,
        fit.optimiser->steps, hash_of(fit.weights->snapshot()));
}

[[gnu::cold]] inline void require_first_ranks_recipe(const rank_group& ranks, const std::string& own) {
    std::string first;
    ranks.together("sharing settings", [&] { first = own; });
    ranks.take_from_first(first);
    ranks.together("comparing settings", [&] {
        if (own == first) return;
        const line_difference line{first, own};
        fail(R"(every rank must train alike, but rank 0 has "{}", where rank {} has "{}")", line.first,
             ranks.place().part, line.second);
    });
}

}  // namespace detail

namespace cpu::inline KILN_ISA {

/// The loss and the optimiser are known by what they make of fixed numbers, and the data by some of its samples.
template <split_data Data, class Net, class Loss, class Optimiser, class Device>
[[gnu::cold]] std::string learner_recipe(const Data& data, const trainer<Net, Loss, Optimiser, Device>& step,
                                         const detail::model_state& model, const detail::feeding& how) {
    constexpr shape input = detail::graph_of<Net>.input;
    constexpr shape output = detail::graph_of<Net>.output();
    constexpr index per_sample = Loss::targets_per_sample(output);
    std::size_t hash = 0;
    double loss = 0;
    std::vector<float> values(2 * output.size());
    for (index i = 0; i < output.size(); ++i) values[static_cast<std::size_t>(i)] = 1.0F / static_cast<float>(i + 2);
    detail::batch<typename Loss::target> one{input, output, per_sample};
    const auto samples = static_cast<index>(data.train.size());
    one.for_each(data.train, detail::spaced_samples(samples, 256), 1, [&](std::span<const index> /*sample*/) {
        hash = (31 * hash) + detail::hash_of(detail::bytes_of(one.image(0), input.size())) +
               detail::hash_of(detail::bytes_of(one.targets_of(0), per_sample));
        if (step.loss().weight(one.targets_of(0), output) > 0)
            loss += step.loss().sum(values.data(), one.targets_of(0), output, 0, values.data() + output.size());
    });
    vec state[Optimiser::states];
    for (vec& each : state) each = splat(1e-6F);
    const vec change = step.method().rule_for({1, 0.5}, 3).template change<vector_math>(splat(1e-2F), state);
    const augmentation& augment = how.augment;
    return fmt::format(
        "{} training and {} validation samples\nbatch {}\nseeds {} and {}\naugmentation {} {} {} {} {} {}\ndata {:x}\n"
        "loss settings {:.6g}\nweight decay {}\noptimiser settings {:.6g}\n",
        samples, data.valid.size(), how.batch, model.random_seed().value, how.shuffle_seed.value,
        augment.flip_horizontal, augment.flip_vertical, augment.shift, augment.rotation, augment.zoom,
        augment.brightness, hash, loss, step.method().weight_decay, hn::GetLane(change));
}

}  // namespace cpu::inline KILN_ISA
}  // namespace kiln
