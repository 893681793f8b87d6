#pragma once

#include <optional>
#include <span>
#include <string>

#include <kiln/core/divergence.hpp>
#include <kiln/core/finite.hpp>
#include <kiln/run/model_state.hpp>

/// What a training step refuses, on any device.
namespace kiln::detail {

/// Images and their targets in the host's memory.
template <class Target>
struct host_batch {
    std::span<const float> images;
    std::span<const Target> targets;
    index samples;
};

inline void check_batch_size(const graph_view& graph, index batch) {
    for (const node& layer : graph)
        if (layer.op == operation::batchnorm && batch * layer.out.pixels() == 1)
            fail(
                "batchnorm \"{}\" cannot train on one value per channel (a batch of 1 on a 1x1 map); use a larger "
                "batch",
                static_cast<const char*>(layer.name.text));
}

/// The last that is NaN or past its limit. `gradient` lies as the model does, with the next running statistics in their
/// places.
inline std::optional<tensor_id> overflowed_tensor(const model_state& model, const float* gradient) {
    std::optional<tensor_id> found;
    for_each_tensor(model.graph(), [&](tensor_id id) {
        if (!all_below(gradient + model.offset_of(id), model.size_of(id), limit_bits_of(id.role))) found = id;
    });
    return found;
}

/// Steps count from 1.
[[noreturn, gnu::cold]] inline void report_divergence(const model_state& model, const float* gradient, float loss,
                                                      index step) {
    const std::optional<tensor_id> id = overflowed_tensor(model, gradient);
    const std::string cause = is_finite(loss) && id ? fmt::format("{}{} is NaN or has overflowed",
                                                                  is_trained(id->role) ? "the gradient of " : "",
                                                                  tensor_name(model.graph(), *id))
                                                    : fmt::format("the loss is {}", loss);
    throw divergence(fmt::format(
        "training stopped at step {}: {}. The model is as it was before this step. Lower the rate, or look for NaN or "
        "infinity in the data",
        step, cause));
}

}  // namespace kiln::detail
