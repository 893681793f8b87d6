#pragma once

#include <cstdint>

#include <kiln/net/node.hpp>

namespace kiln::detail {

/// The rules a network can break. errors.hpp has the message of each.
enum class rule : std::uint8_t {
    none,
    missing_input,
    no_layers,
    not_a_layer,
    unknown_option,
    repeated_option,
    input_size,
    layer_size,
    window_size,
    number_range,
    kernel_fit,
    pool_fit,
    conv_padding,
    pool_padding,
    transposed_padding,
    output_padding,
    pad_same_stride,
    groups,
    conv1d_height,
    linear_input,
    residual_shapes,
    concat_shapes,
    equal_names,
    name_form,
    overflow,
    weight_overflow,
};

/// The numbers that a rule's message shows.
struct evidence {
    size2d kernel{};
    size2d stride{};
    size2d pad{};
    size2d dilation{};
    shape other{};
    int number = 0;
    double setting = 0;
    position earlier{};
};

/// The first rule that a network breaks.
struct problem {
    rule broken = rule::none;
    position where{};
    shape input{};  // what the layer is given
    evidence facts{};
};

}  // namespace kiln::detail
