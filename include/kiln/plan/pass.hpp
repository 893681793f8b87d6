#pragma once

#include <cstdint>

#include <kiln/plan/convolution.hpp>
#include <kiln/plan/stages.hpp>

/// What a plan is made of. A pass is one main loop over some samples; its steps work on each value in registers.
namespace kiln::detail {

inline constexpr int no_buffer = -1;
/// The caller's own memory, as planar buffers. Whatever reads the images normalises them.
inline constexpr int callers_images = -2;
inline constexpr int callers_outputs = -3;

/// The most blocks of samples that go through a pass together.
inline constexpr int max_chunk_blocks = 12;

/// A gradient pass takes a value forwards through the list, then its gradient g backwards through it.
enum class step_kind : std::uint8_t {
    add_bias,
    activate,
    normalise,  // batchnorm's scale and shift
    add,        // + buffer
    multiply,   // * buffer
    store,      // buffer = value
    measure,    // batch statistics
    observe,    // activation statistics; only in `observed_plan`
    // These act on the way back only.
    measure_gradient,  // the sums that batchnorm's gradient needs; forwards it normalises
    sum_gradient,      // a bias's gradient
    store_gradient,    // buffer = g
    add_gradient,      // buffer += g
};

struct step {
    step_kind kind{};
    int node = -1;
    int buffer = no_buffer;
};

/// Each fused layer takes a step and an `add` a second; there are up to three besides.
inline constexpr int max_steps = (2 * max_fused_layers) + 3;
using step_list = fixed_list<step, max_steps>;

enum class loop_kind : std::uint8_t {
    load,       // a planar source -> target
    unload,     // source -> a planar target
    loss,       // source -> its gradient in target
    draw_mask,  // dropout's factors -> target
    conv,       // source, then steps; with pixels in the lanes, a pool too
    map,        // source, then steps
    layer,      // a pool or the like: source (and second) -> target
    // `second` is the gradient of the output.
    map_gradient,
    input_gradient,   // of a convolution: second, then steps
    weight_gradient,  // of a convolution: source and second
    layer_gradient,   // source and second -> added to target; `operand` says which input of a concat
    clear,            // target = 0
    // All threads meet before these, to add up what each has measured.
    settle_statistics,
    settle_gradient,
};

struct pass {
    loop_kind loop{};
    int node = -1;
    int source = no_buffer;
    int second = no_buffer;
    int target = no_buffer;
    int operand = 0;
    int folded_batchnorm = -1;     // the node that a convolution's packed weights include
    bool has_pixel_lanes = false;  // all its maps are planar
    step_list steps{};

    /// Whether it does the multiply-adds of its convolution.
    [[nodiscard]] constexpr bool multiplies() const {
        return loop == loop_kind::conv || loop == loop_kind::input_gradient || loop == loop_kind::weight_gradient;
    }
    [[nodiscard]] constexpr bool is_meeting() const {
        return loop == loop_kind::settle_statistics || loop == loop_kind::settle_gradient;
    }
};

/// A plan as plain data. A buffer holds one map of this shape for each sample.
struct plan_view {
    const pass* passes = nullptr;
    int pass_count = 0;
    const shape* buffers = nullptr;
    int buffer_count = 0;
};

template <int Passes, int Buffers>
struct plan_storage {
    fixed_list<pass, Passes> passes;
    fixed_list<shape, Buffers> buffers;

    constexpr int new_buffer(const shape& size) {
        buffers.push(size);
        return buffers.size - 1;
    }
    [[nodiscard]] constexpr plan_view view() const { return {passes.items, passes.size, buffers.items, buffers.size}; }
};

/// What a pass that multiplies works out; for a weight gradient, the direct form.
constexpr convolution convolution_in(const graph_view& graph, const pass& each) {
    const convolution conv = convolution_of(graph[each.node]);
    if (each.loop == loop_kind::weight_gradient) return conv.direct();
    return each.loop == loop_kind::input_gradient ? conv.reversed() : conv;
}

}  // namespace kiln::detail
