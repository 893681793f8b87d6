#pragma once

#include <kiln/core/arithmetic.hpp>

/// One type for each rule that a network can break. The compiler prints its template arguments, which hold the facts,
/// and its static_assert, which holds the remedy.
namespace kiln {

/// A layer's number in the network, counted from 0 after `input`, then in each `seq` on the way down.
template <int... Numbers>
struct at_layer {};
template <int Channels, int Height, int Width>
struct output {};
template <int Count>
struct channels_in {};
template <int Count>
struct channels_out {};
template <int Size>
struct size_of {};
template <auto Value>
struct number {};
template <int Count>
struct at_most {};
template <auto Name>
struct called {};

template <class... Facts>
struct network_must_start_with_input {
    static_assert(detail::never<Facts...>,
                  "kiln: a network starts with the size of what it takes. Write network<input<Channels, Height, "
                  "Width>, layers...>.");
};

template <class... Facts>
struct network_has_no_layers {
    static_assert(detail::never<Facts...>, "kiln: this network computes nothing. Add a layer after input<...>.");
};

template <class... Facts>
struct type_is_not_a_layer {
    static_assert(detail::never<Facts...>,
                  "kiln: this type is not a layer. Use a layer such as conv<...> or relu here; options go inside "
                  "their layer's <...>, and input<...> comes first only.");
};

template <class... Facts>
struct option_unknown_to_this_layer {
    static_assert(detail::never<Facts...>,
                  "kiln: this layer does not take this option. Remove it; docs/layers.md lists each layer's options.");
};

template <class... Facts>
struct option_given_twice {
    static_assert(detail::never<Facts...>,
                  "kiln: an earlier option of this layer already sets this (pad and pad_same count as one, as do "
                  "groups and depthwise). Remove one of them.");
};

template <class... Facts>
struct input_size_must_be_positive {
    static_assert(detail::never<Facts...>, "kiln: an input size is zero or negative. Make each at least 1.");
};

template <class... Facts>
struct size_must_be_positive {
    static_assert(detail::never<Facts...>,
                  "kiln: a count of channels, features, branches or repeats, or an output size or factor, is too "
                  "small. Make it at least 1.");
};

template <class... Facts>
struct window_sizes_must_be_positive {
    static_assert(detail::never<Facts...>,
                  "kiln: a window has a zero or negative size. Make kernel, stride and dilation at least 1, and pad "
                  "at least 0.");
};

template <class... Facts>
struct number_out_of_range {
    static_assert(detail::never<Facts...>,
                  "kiln: dropout's probability and batchnorm's momentum lie between 0 and 1, and eps is above 0. "
                  "Change the number.");
};

template <class... Facts>
struct kernel_larger_than_padded_input {
    static_assert(detail::never<Facts...>,
                  "kiln: the kernel does not fit in this layer's input. Use a smaller kernel, more pad, or fewer "
                  "strides before it.");
};

template <class... Facts>
struct pool_larger_than_padded_input {
    static_assert(detail::never<Facts...>,
                  "kiln: the pool's window does not fit in this layer's input. Use a smaller window, "
                  "adaptive_avg_pool, or fewer strides before it.");
};

template <class... Facts>
struct window_sees_only_padding {
    static_assert(detail::never<Facts...>,
                  "kiln: with this much padding a window sees none of the input. Use less pad or a larger kernel.");
};

template <class... Facts>
struct pool_pad_wider_than_half_its_window {
    static_assert(detail::never<Facts...>,
                  "kiln: a pool's pad is at most half its window. Use less pad or a larger window.");
};

template <class... Facts>
struct pad_removes_the_whole_output {
    static_assert(detail::never<Facts...>,
                  "kiln: conv_transpose cuts pad rows and columns off each side of its output, and none are left. "
                  "Use less pad.");
};

template <class... Facts>
struct output_pad_not_below_stride {
    static_assert(detail::never<Facts...>,
                  "kiln: output_pad is at least 0 and smaller than the stride or the dilation. Use a smaller "
                  "output_pad.");
};

template <class... Facts>
struct pad_same_needs_stride_one {
    static_assert(detail::never<Facts...>,
                  "kiln: pad_same keeps the size, and a stride changes it. Use pad<Kernel / 2> instead.");
};

template <class... Facts>
struct groups_do_not_divide_channels {
    static_assert(detail::never<Facts...>,
                  "kiln: groups must divide both the input and the output channels (depthwise makes a group of each "
                  "input channel). Change groups or the channel count.");
};

template <class... Facts>
struct conv1d_needs_height_one {
    static_assert(detail::never<Facts...>,
                  "kiln: conv1d runs along a signal, and its options take one number. Use input<Channels, Length>, "
                  "or conv for a map.");
};

template <class... Facts>
struct linear_needs_a_flat_input {
    static_assert(detail::never<Facts...>,
                  "kiln: linear takes features, and its input is still a map. Put flatten before it.");
};

template <class... Facts>
struct residual_branches_differ {
    static_assert(detail::never<Facts...>,
                  "kiln: residual adds its main branch and its shortcut, and their shapes differ. Pad the main "
                  "branch, or give the shortcut a conv with the same channels and stride.");
};

template <class... Facts>
struct concat_branches_differ {
    static_assert(detail::never<Facts...>,
                  "kiln: the branches of concat must agree in height and width. Change a branch's pad or stride.");
};

template <class... Facts>
struct name_already_taken {
    static_assert(detail::never<Facts...>,
                  "kiln: an earlier layer has the same name as this one, so their weights would collide in a file. "
                  "Rename one with named<...>.");
};

template <class... Facts>
struct name_empty_or_too_long {
    static_assert(detail::never<Facts...>,
                  "kiln: a layer's full name has 1 to 127 ASCII letters and at most 16 levels. Change the name, or use "
                  "splice in place of seq.");
};

template <class... Facts>
struct count_overflows {
    static_assert(detail::never<Facts...>,
                  "kiln: this layer's map or weights hold more values than the limit, or the network's multiply-adds"
                  " pass 9e18. Use fewer channels, a smaller kernel or a smaller input.");
};

template <class... Facts>
struct no_layer_has_this_name {
    static_assert(detail::never<Facts...>, "kiln: no layer has this name or number. summary<Net>() lists the names.");
};

template <class... Facts>
struct no_parameter_has_this_name {
    static_assert(detail::never<Facts...>,
                  "kiln: the network has no such tensor. A name is a layer's, as summary<Net>() lists it, then "
                  ".weight, .bias, .running_mean or .running_var.");
};

template <class... Facts>
struct loss_does_not_fit_output {
    static_assert(detail::never<Facts...>,
                  "kiln: cross_entropy takes one logit for each of two or more classes, and pixel_cross_entropy two "
                  "or more channels. End the network with flatten and linear<Classes>, or choose another loss.");
};

template <class... Facts>
struct loss_takes_logits_not_probabilities {
    static_assert(detail::never<Facts...>,
                  "kiln: this loss applies softmax or sigmoid itself. Remove the network's last softmax or sigmoid.");
};

}  // namespace kiln
