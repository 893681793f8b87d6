#pragma once

#include <type_traits>
#include <utility>

#include <boost/hana/at.hpp>

#include <kiln/net/errors.hpp>
#include <kiln/net/graph.hpp>

/// Turns a description's first problem into the type that reports it.
namespace kiln::detail {

/// The first type in T that is no layer, or is an option out of place; `void` if there is none.
template <class T>
constexpr auto find_culprit();

struct first_culprit {
    constexpr auto operator()() const { return hana::type_c<void>; }

    template <class First, class... Rest>
    constexpr auto operator()(First /*first*/, Rest... rest) const {
        using found = decltype(find_culprit<typename First::type>());
        if constexpr (std::is_void_v<typename found::type>) {
            return (*this)(rest...);
        } else {
            return found{};
        }
    }
};

template <class T>
constexpr auto find_culprit() {
    if constexpr (!layer<T>) {
        return hana::type_c<T>;
    } else if constexpr (requires { T::layers; }) {
        return hana::unpack(T::layers, first_culprit{});
    } else if constexpr (T::options_verdict.broken != rule::none) {
        return hana::at_c<T::options_verdict.at>(typename T::options{});
    } else {
        return hana::type_c<void>;
    }
}

template <class Description>
using culprit = decltype(find_culprit<typename Description::body>());

template <position Where, int... Level>
at_layer<Where.numbers[Level]...> spell_position(std::integer_sequence<int, Level...>);

template <position Where>
using spelled = decltype(spell_position<Where>(std::make_integer_sequence<int, Where.depth>{}));

struct no_error {};

template <class Description>
constexpr auto diagnose() {
    constexpr problem found = Description::storage.first_problem;
    constexpr evidence facts = found.facts;
    using at = spelled<found.where>;
    using in = input<found.input.channels, found.input.height, found.input.width>;
    using other_output = output<facts.other.channels, facts.other.height, facts.other.width>;
    using kernel_size = kernel<facts.kernel.height, facts.kernel.width>;
    using stride_size = stride<facts.stride.height, facts.stride.width>;
    using pad_size = pad<facts.pad.height, facts.pad.width>;
    using dilation_size = dilation<facts.dilation.height, facts.dilation.width>;
    using std::type_identity;

    // clang-format off
    if constexpr (found.broken == rule::missing_input)
        return type_identity<network_must_start_with_input<typename Description::input_type>>{};
    else if constexpr (found.broken == rule::no_layers)
        return type_identity<network_has_no_layers<in>>{};
    else if constexpr (found.broken == rule::not_a_layer)
        return type_identity<type_is_not_a_layer<at, typename culprit<Description>::type>>{};
    else if constexpr (found.broken == rule::unknown_option)
        return type_identity<option_unknown_to_this_layer<at, typename culprit<Description>::type>>{};
    else if constexpr (found.broken == rule::repeated_option)
        return type_identity<option_given_twice<at, typename culprit<Description>::type>>{};
    else if constexpr (found.broken == rule::input_size)
        return type_identity<input_size_must_be_positive<in>>{};
    else if constexpr (found.broken == rule::layer_size)
        return type_identity<size_must_be_positive<at, size_of<facts.number>>>{};
    else if constexpr (found.broken == rule::window_size)
        return type_identity<window_sizes_must_be_positive<at, kernel_size, stride_size, dilation_size, pad_size>>{};
    else if constexpr (found.broken == rule::number_range)
        return type_identity<number_out_of_range<at, number<facts.setting>>>{};
    else if constexpr (found.broken == rule::kernel_fit)
        return type_identity<kernel_larger_than_padded_input<at, kernel_size, in, pad_size, dilation_size>>{};
    else if constexpr (found.broken == rule::pool_fit)
        return type_identity<pool_larger_than_padded_input<at, kernel_size, in, pad_size>>{};
    else if constexpr (found.broken == rule::conv_padding)
        return type_identity<window_sees_only_padding<at, pad_size, kernel_size, dilation_size, in>>{};
    else if constexpr (found.broken == rule::pool_padding)
        return type_identity<pool_pad_wider_than_half_its_window<at, pad_size, kernel_size>>{};
    else if constexpr (found.broken == rule::transposed_padding)
        return type_identity<pad_removes_the_whole_output<at, pad_size, kernel_size, stride_size, in>>{};
    else if constexpr (found.broken == rule::output_padding)
        return type_identity<output_pad_not_below_stride<at, output_pad<facts.pad.height, facts.pad.width>, stride_size>>{};
    else if constexpr (found.broken == rule::pad_same_stride)
        return type_identity<pad_same_needs_stride_one<at, stride_size>>{};
    else if constexpr (found.broken == rule::groups)
        return type_identity<groups_do_not_divide_channels<at, groups<facts.number>, channels_in<found.input.channels>, channels_out<facts.other.channels>>>{};
    else if constexpr (found.broken == rule::conv1d_height)
        return type_identity<conv1d_needs_height_one<at, in, kernel_size, stride_size, pad_size>>{};
    else if constexpr (found.broken == rule::linear_input)
        return type_identity<linear_needs_a_flat_input<at, in>>{};
    else if constexpr (found.broken == rule::residual_shapes)
        return type_identity<residual_branches_differ<at, other_output, output<found.input.channels, found.input.height, found.input.width>>>{};
    else if constexpr (found.broken == rule::concat_shapes)
        return type_identity<concat_branches_differ<at, other_output, output<found.input.channels, found.input.height, found.input.width>>>{};
    else if constexpr (found.broken == rule::equal_names)
        return type_identity<name_already_taken<at, spelled<facts.earlier>>>{};
    else if constexpr (found.broken == rule::name_form)
        return type_identity<name_empty_or_too_long<at>>{};
    else if constexpr (found.broken == rule::overflow)
        return type_identity<count_overflows<at, in, number<facts.setting>, at_most<2'147'483'647>>>{};
    else if constexpr (found.broken == rule::weight_overflow)
        return type_identity<count_overflows<at, in, channels_out<facts.number>, kernel_size, at_most<2'147'483'647>>>{};
    else
        return type_identity<no_error>{};
    // clang-format on
}

/// A class that raises the description's one compile error when it is instantiated.
template <class Description>
using verdict = typename decltype(diagnose<Description>())::type;

}  // namespace kiln::detail
