#pragma once

#include <map>
#include <optional>

#include <kiln/gpu/cublas.hpp>
#include <kiln/gpu/cudnn.hpp>
#include <kiln/gpu/winograd.hpp>
#include <kiln/run/cuda/device_network.hpp>

/// A wide network runs as a list of launches, each of which works on the whole batch in global memory.
namespace kiln::gpu {

struct launch;

/// The libraries start when a launch first needs them.
class libraries {
  public:
    libraries(const stream& queue, const program& code) : queue_(&queue), code_(&code) {}

    const cublas& products() { return cublas_ ? *cublas_ : cublas_.emplace(*queue_, code_->uses_tf32); }

    const cudnn_convolution& convolution(const launch& owner, const detail::convolution& direct, unknown wanted,
                                         int batch) {
        const cudnn& library = cudnn_ ? *cudnn_ : cudnn_.emplace(*queue_);
        return convolutions_
            .try_emplace({&owner, batch}, library, direct, wanted, batch, code_->gpu.has_channels_last,
                         code_->uses_tf32)
            .first->second;
    }

  private:
    const stream* queue_;
    const program* code_;
    std::optional<cublas> cublas_;
    std::optional<cudnn> cudnn_;
    std::map<std::pair<const launch*, int>, cudnn_convolution> convolutions_;
};

/// What launches are given. They are gone through twice: first only to learn how much workspace they need.
struct launch_context {
    const device_network& network;
    const stream& queue;
    libraries& library;
    const step_order* order;  // on the device, since it changes while the graph does not
    int samples;
    float* workspace = nullptr;
    bool is_rehearsal = true;
    index workspace_floats = 0;

    /// Says whether to go on.
    bool takes_workspace(index floats) {
        workspace_floats = std::max(workspace_floats, floats);
        return !is_rehearsal;
    }

    /// Without its threads, and without what only the device can point to.
    [[nodiscard]] crew team() const {
        const network_arrays all = network.arrays();
        return {0,
                0,
                static_cast<unsigned>(samples),
                0,
                &order->batch,
                nullptr,
                all.maps,
                all.tables,
                all.packed,
                nullptr,
                all.partials,
                false};
    }
    [[nodiscard]] float* map(int offset) const { return network.arrays().maps + (index{offset} * samples); }
    [[nodiscard]] const float* weights_of(int node) const {
        return network.arrays().model +
               std::find_if(network.records().begin(), network.records().end(), [&](const tensor_record& each) {
                   return each.node == node;
               })->offset;
    }
};

struct launch {
    void (*start)(launch_context&, const launch&) = nullptr;
    places at{};
    detail::convolution conv{};
    bool is_weight_gradient = false;
    bool accumulates = false;
    bool prepares_weights = false;  // in inference, only once
};

template <class Kernel>
struct pass_job : grid_job {
    crew without_threads;
    network_arrays network;
    places at;

    KILN_DEVICE void operator()() const {
        crew team = without_threads;
        team.rank = rank();
        team.size = size();
        team.arrays = &network;
        team.sums = network.sums.own();
        Kernel::run(team, at);
    }
};

template <class Kernel>
void start_kernel(launch_context& context, const launch& own) {
    if (context.is_rehearsal) return;
    context.queue.launch_for(Kernel::threads(context.samples),
                             pass_job<Kernel>{{}, context.team(), context.network.arrays(), own.at});
}

inline void start_dense(launch_context& context, const launch& own) {
    const cublas& products = context.library.products();
    if (context.is_rehearsal) return;
    const detail::convolution direct = own.conv.direct();
    const matrices input{context.map(own.at.source), own.conv.in.channels, context.samples};
    if (own.is_weight_gradient) {
        const matrices gradient{context.map(own.at.second), direct.out.channels, context.samples};
        return products.multiply(input, gradient.transposed(), context.network.arrays().partials + own.at.weights);
    }
    const matrices kernel{context.weights_of(own.at.node), direct.in.channels, direct.out.channels,
                          !own.conv.transposed};
    products.multiply(kernel, input, context.map(own.at.target), 1, own.accumulates);
}

inline void start_cudnn(launch_context& context, const launch& own) {
    const unknown map_wanted = own.conv.transposed ? unknown::input : unknown::output;
    const cudnn_convolution& convolution = context.library.convolution(
        own, own.conv.direct(), own.is_weight_gradient ? unknown::weights : map_wanted, context.samples);
    if (!context.takes_workspace(static_cast<index>(detail::divide_up(convolution.workspace_bytes(), sizeof(float)))))
        return;
    const network_arrays arrays = context.network.arrays();
    if (own.is_weight_gradient)
        return convolution.run(context.map(own.at.source), context.map(own.at.second), arrays.partials + own.at.weights,
                               false, context.workspace);
    const int copy = context.network.code().layers[own.at.node].copies.channels_last;
    convolution.run(context.map(own.at.source), copy < 0 ? context.weights_of(own.at.node) : arrays.packed + copy,
                    context.map(own.at.target), own.accumulates, context.workspace);
}

template <detail::convolution Conv>
void start_winograd_weights(launch_context& context, const launch& own) {
    if (context.is_rehearsal) return;
    using job = weights_to_points<Conv.in.channels, Conv.out.channels, Conv.transposed>;
    context.queue.launch_for(
        index{Conv.in.channels} * Conv.out.channels,
        job{{}, context.weights_of(own.at.node), context.network.arrays().packed + own.at.weights});
}

/// The input's points, at the start of the workspace.
template <detail::convolution Conv>
matrices start_input_points(const launch_context& context, const launch& own, const tile_runs& runs) {
    constexpr size2d before{Conv.pad_before(Conv.window.rows), Conv.pad_before(Conv.window.columns)};
    using job = to_points<Conv.in, detail::winograd_tiles(Conv.out), before, false>;
    context.queue.launch_for(runs.plane(Conv.in.channels),
                             job{{}, context.map(own.at.source), context.workspace, runs});
    return {context.workspace, runs.length, Conv.in.channels};
}

template <detail::convolution Conv, class Steps>
void start_winograd(launch_context& context, const launch& own) {
    const cublas& products = context.library.products();
    const tile_runs runs{detail::winograd_tiles(Conv.out).pixels() * context.samples, 1};
    if (!context.takes_workspace(winograd_points * runs.plane(Conv.in.channels + Conv.out.channels))) return;
    float* outputs = context.workspace + (winograd_points * runs.plane(Conv.in.channels));
    const matrices weights{context.network.arrays().packed + own.at.weights, Conv.in.channels, Conv.out.channels};
    products.multiply(start_input_points<Conv>(context, own, runs), weights, outputs, winograd_points);
    context.queue.launch_for(runs.plane(Conv.out.channels),
                             from_points<Conv.out, Steps>{{}, outputs, runs, context.team(), own.at});
}

template <detail::convolution Conv>
void start_winograd_gradient(launch_context& context, const launch& own) {
    constexpr shape tiles = detail::winograd_tiles(Conv.out);
    constexpr int rows = detail::winograd_gradient_rows(Conv);
    constexpr unsigned kernels = rows * Conv.in.channels * Conv.out.channels;
    const cublas& products = context.library.products();
    const tile_runs runs{tiles.pixels() * context.samples, rows};
    if (!context.takes_workspace(winograd_points * (runs.plane(Conv.in.channels + Conv.out.channels) + kernels)))
        return;
    float* gradients = context.workspace + (winograd_points * runs.plane(Conv.in.channels));
    float* sums = gradients + (winograd_points * runs.plane(Conv.out.channels));
    const matrices inputs = start_input_points<Conv>(context, own, runs);
    constexpr size2d no_pad{0, 0};
    context.queue.launch_for(runs.plane(Conv.out.channels),
                             to_points<Conv.out, tiles, no_pad, true>{{}, context.map(own.at.second), gradients, runs});
    products.multiply(inputs.transposed(), {gradients, runs.length, Conv.out.channels}, sums, winograd_points * rows);
    context.queue.launch_for(
        kernels, points_to_gradient<>{{}, sums, context.network.arrays().partials + own.at.weights, kernels});
}

/// `Rule` is void for the first half, which collects.
template <class Rule, int States>
struct ending_job : grid_job {
    network_arrays network;
    optimiser_arrays optimiser;
    const step_order* order;

    KILN_DEVICE void operator()() const {
        const step_ending ending{network, optimiser, *order, rank(), size()};
        if constexpr (std::is_void_v<Rule>) {
            ending.collect(0);
        } else {
            ending.template commit<Rule, States>();
        }
    }
};

template <class Rule, int States>
void start_ending(launch_context& context, const launch& /*own*/) {
    if (context.is_rehearsal) return;
    const optimiser_arrays& optimiser = context.network.optimiser;
    context.queue.launch_for(optimiser.size,
                             ending_job<void, 0>{{}, context.network.arrays(), optimiser, context.order});
    context.queue.launch_for(optimiser.size,
                             ending_job<Rule, States>{{}, context.network.arrays(), optimiser, context.order});
}

}  // namespace kiln::gpu
