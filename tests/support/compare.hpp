#pragma once

#include <initializer_list>
#include <vector>

#include <kiln/net.hpp>
#include <kiln/run/model.hpp>
#include <kiln/run/program.hpp>

/// Compares a network's kernels with the reference. Only the kernels are compiled for each network.
namespace test {

/// Gives every batchnorm statistics that are not the initial ones, and scales of both signs.
void randomise_batchnorms(kiln::detail::model_state& model);

/// Outputs in inference; loss, gradient and running statistics in each way of training. With one thread and with
/// several.
void compare_programs(const kiln::cpu::inference_programs& inference,
                      std::initializer_list<kiln::cpu::program> training, std::initializer_list<int> batches);

/// Trains in both layouts, whichever a `trainer` would choose.
template <kiln::network_type Net>
void compare_with_reference(std::initializer_list<int> batches = {3, 37}) {
    using enum kiln::detail::layout;
    constexpr auto second =
        can_train_in_channel_lanes(kiln::detail::graph_of<Net>, kiln::cpu::this_target) ? channel_lanes : sample_lanes;
    compare_programs(kiln::cpu::inference_program<Net>(),
                     {kiln::cpu::compile<Net, sample_lanes, true>(), kiln::cpu::compile<Net, second, true>()}, batches);
}

struct probed {
    std::vector<float> output;
    std::vector<float> input_gradient;
};

probed probe_programs(const kiln::cpu::inference_programs& inference, const kiln::cpu::program& training,
                      const std::vector<float>& x);

/// Runs layers without weights on one input x, and takes the gradient of mean((output + 9)^2) with respect to x.
/// The input is the kernel of a transposed convolution of a single 1, so its gradient is that layer's weight gradient.
template <int Channels, int Height, int Width, class... Layers>
probed probe(const std::vector<float>& x) {
    using net = kiln::network<kiln::input<1>,
                              kiln::conv_transpose<Channels, kiln::kernel<Height, Width>, kiln::no_bias>, Layers...>;
    return probe_programs(kiln::cpu::inference_program<net>(), kiln::cpu::training_program<net>(), x);
}

}  // namespace test
