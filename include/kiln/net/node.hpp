#pragma once

#include <cstdint>

#include <kiln/core/arithmetic.hpp>
#include <kiln/core/shape.hpp>

namespace kiln::detail {

enum class operation : std::uint8_t {
    conv,  // conv1d and linear too
    conv_transpose,
    batchnorm,
    activation,
    dropout,
    add,
    max_pool,
    min_pool,
    avg_pool,
    adaptive_max_pool,
    adaptive_avg_pool,
    upsample_nearest,
    upsample_bilinear,
    flatten,
    softmax,
    concat,
};

/// Whether it is a pool that takes one value of each window.
constexpr bool picks_extreme(operation op) {
    return op == operation::max_pool || op == operation::min_pool || op == operation::adaptive_max_pool;
}

/// How a window slides along one axis: tap k of position o reads o * stride - pad + k * dilation.
/// `pad` is the padding before; what comes after follows from the output's size.
struct window_axis {
    int kernel = 1;
    int stride = 1;
    int pad = 0;
    int dilation = 1;

    [[nodiscard]] constexpr index reach() const { return ((index{kernel} - 1) * dilation) + 1; }
};

struct window {
    window_axis rows;
    window_axis columns;

    [[nodiscard]] constexpr index taps() const { return index{rows.kernel} * columns.kernel; }
};

/// A dotted name as in PyTorch: "layer1.0.conv1".
struct layer_name {
    static constexpr int max_length = 127;
    char text[max_length + 1]{};
};

/// A layer's place: its number in the network, then in each `seq` on the way down.
struct position {
    static constexpr int max_depth = 16;
    int numbers[max_depth]{};
    int depth = 0;
};

inline constexpr int no_value = -1;

/// One layer of a network's flat graph. Values are numbered: 0 is the network's input, and node i makes value i + 1.
struct node {
    operation op{};
    const char* label = "";  // the layer as the user wrote it: "conv", "relu"
    shape out{};
    detail::window window{};
    int groups = 1;
    int weight_rank = 4;  // of the weight in files: 4, or 3 for conv1d, or 2 for linear
    bool bias = false;
    bool pads_more_after = false;  // than before: `ceil_mode`, `output_pad`, or `pad_same` with an even kernel
    bool gives_probabilities = false;
    double setting = 0;     // batchnorm's eps, dropout's probability, leaky_relu's slope
    double momentum = 0;    // of batchnorm
    int second = no_value;  // the other operand of add and concat

    // Filled in by graph_builder.
    int input = no_value;
    shape in{};
    int formula = 0;  // an activation's place among the network's activations
    layer_name name{};
    position where{};

    [[nodiscard]] constexpr bool is_convolution() const {
        return op == operation::conv || op == operation::conv_transpose;
    }

    [[nodiscard]] constexpr index weight_count() const {
        if (op == operation::batchnorm) return out.channels;
        return is_convolution() ? index{in.channels} / groups * out.channels * window.taps() : 0;
    }

    [[nodiscard]] constexpr index parameter_count() const { return weight_count() + (bias ? out.channels : 0); }

    /// For one sample, padded taps included.
    [[nodiscard]] constexpr index multiply_adds() const {
        return is_convolution() ? weight_count() * (op == operation::conv ? out : in).pixels() : 0;
    }
};

}  // namespace kiln::detail
