#pragma once

#include <optional>
#include <string>
#include <vector>

#include <kiln/core/finite.hpp>
#include <kiln/optim/losses.hpp>
#include <kiln/run/model_state.hpp>
#include <kiln/train/batch.hpp>
#include <kiln/train/channel_moments.hpp>

/// What a `learner` asks of its data before it trains, and what the model learns from that.
namespace kiln::detail {

/// Checks every sample; of a set that streams, a thousand or so. Adds them to `moments`, if there are any.
template <data_set Set, loss_function Loss>
void check_set(const Set& set, const Loss& loss, const graph_view& graph, const char* what, channel_moments* moments) {
    const index each = Loss::targets_per_sample(graph.output());
    const auto count = static_cast<index>(set.size());
    if (count == 0) return;
    if (set.image_shape() != graph.input)
        fail("each {} is {}, but the network takes {}", what, to_string(set.image_shape()), to_string(graph.input));
    if (static_cast<index>(set.targets_per_sample()) != each)
        fail("each {} has {} targets, but the loss needs {} for an output of {}", what, set.targets_per_sample(), each,
             to_string(graph.output()));
    index most = count;  // NOLINT(misc-const-correctness): it changes for a set that can stream
    if constexpr (requires { set.streams(); }) most = set.streams() ? 1024 : count;
    batch<typename Loss::target> some{graph.input, graph.output(), each};
    some.for_each(set, spaced_samples(count, most), 16, [&](std::span<const index> samples) {
        for (std::size_t i = 0; i < samples.size(); ++i) {
            if (!all_finite(some.image(i), graph.input.size()))
                fail("{} {}: a pixel is NaN or infinite", what, samples[i]);
            total_weight(loss, {some.targets_of(i), static_cast<std::size_t>(each)}, graph.output(), what, samples[i]);
            if (moments != nullptr) moments->add(some.image(i));
        }
    });
}

/// A model that has names keeps them, and then the data's must be the same: else its outputs would change meaning.
[[gnu::cold]] inline void adopt_names(const std::vector<std::string>& names, std::vector<std::string>& held,
                                      const char* holder) {
    if (names.empty()) return;
    for (std::size_t i = 0; i < held.size(); ++i)
        if (i >= names.size() || held[i] != names[i])
            fail(
                "class {} is {:?} in {}, but {:?} in the data. To train for other classes, clear a model's with "
                "set_classes({{}})",
                i, held[i], holder, i < names.size() ? names[i] : "missing");
    held = names;
}

template <class Set>
concept names_its_classes = requires(const Set set) {
    { set.class_names() } -> std::convertible_to<std::vector<std::string>>;
};

/// The data's, unless the model was given another than the default: it would then see pictures unlike those it knows.
inline preprocessing agreed_preprocessing(const std::optional<preprocessing>& of_data, const preprocessing& of_model) {
    if (of_data && of_model != preprocessing{} && of_model != *of_data)
        fail(
            "the images were not fitted as the model's preprocessing says. Load them with {{.preprocessing = "
            "net.image_preprocessing()}}, or clear the model's with set_preprocessing({{}})");
    return of_data.value_or(of_model);
}

/// Changes the model only if all is well.
template <split_data Data, loss_function Loss>
[[gnu::cold]] void check_and_adopt(const Data& data, const Loss& loss, model_state& net) {
    const int outputs = net.graph().output().channels;
    if constexpr (requires { data.train.classes(); } && std::is_same_v<typename Loss::target, int>) {
        if (data.train.classes() != 0 && data.train.classes() != outputs)
            fail("the training set has {} classes, but the network has {} outputs", data.train.classes(), outputs);
    }
    class_list classes = net.classes();
    if constexpr (names_its_classes<decltype(Data::train)>)
        adopt_names(data.train.class_names(), classes.names, "the model");
    if constexpr (names_its_classes<decltype(Data::valid)>)
        adopt_names(data.valid.class_names(), classes.names, "the model or its training set");
    if (std::is_same_v<Loss, cross_entropy> || std::is_same_v<Loss, pixel_cross_entropy>)
        classes.labels = labelling::single;
    if (std::is_same_v<Loss, binary_cross_entropy>) classes.labels = labelling::multi;
    classes.check(outputs);

    channel_moments moments{net.graph().input};
    check_set(data.train, loss, net.graph(), "training sample", net.input_normalisation() ? nullptr : &moments);
    check_set(data.valid, loss, net.graph(), "validation sample", nullptr);
    if constexpr (requires { data.train.image_preprocessing(); })
        net.set_preprocessing(agreed_preprocessing(data.train.image_preprocessing(), net.image_preprocessing()));
    if (!net.input_normalisation()) net.set_normalisation(moments.result());
    net.set_classes(std::move(classes));
}

}  // namespace kiln::detail
