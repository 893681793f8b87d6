#pragma once

#include <type_traits>

#include <kiln/net/diagnosis.hpp>
#include <kiln/net/receptive_field.hpp>

namespace kiln {
namespace detail {

/// Stands for each fact of a broken network. It passes every comparison, so that the first error is the only one.
struct poison {
    template <class T>
    constexpr operator T() const {
        return {};
    }
    // clang-format off
    template <class T> constexpr bool operator==(const T& /*other*/) const { return true; }
    template <class T> constexpr bool operator<(const T& /*other*/) const { return true; }
    template <class T> constexpr bool operator>(const T& /*other*/) const { return true; }
    template <class T> constexpr bool operator<=(const T& /*other*/) const { return true; }
    template <class T> constexpr bool operator>=(const T& /*other*/) const { return true; }
    // clang-format on
};

/// A poisoned shape, whose members are poison too.
struct poison_shape : poison {
    poison channels, height, width;
    [[nodiscard]] static constexpr poison size() { return {}; }
};

template <class Description, class Fact>
constexpr auto unless_broken(Fact fact) {
    if constexpr (Description::is_valid) {
        return fact;
    } else {
        return poison_shape{};
    }
}

/// A layer's name, or its number among the network's own children.
struct layer_key {
    layer_name name{};
    int number = -1;

    constexpr layer_key(const char* text) {
        for (int i = 0; i < layer_name::max_length && text[i] != '\0'; ++i) name.text[i] = text[i];
    }
    constexpr layer_key(int top_number) : number(top_number) {}
};

/// -1 if there is none.
template <class Description>
constexpr int find_scope(const layer_key& key) {
    for (int i = 0; i < Description::storage.scope_count; ++i) {
        const scope& named = Description::storage.scopes[i];
        if (key.number >= 0 ? named.where.depth == 1 && named.where.numbers[0] == key.number
                            : named.name == name_hash(key.name.text))
            return i;
    }
    return -1;
}

/// An alias and not a class, which would add its own lines to the error.
template <class Description, layer_key Key>
using scope_verdict = std::conditional_t<Description::is_valid && (find_scope<Description>(Key) < 0),
                                         no_layer_has_this_name<called<Key>>, no_error>;

template <class Description, layer_key Key, class Verdict>
constexpr auto scope_output(Verdict /*verdict*/) {
    if constexpr (constexpr int found = find_scope<Description>(Key); found >= 0) {
        return unless_broken<Description>(Description::storage.scopes[found].out);
    } else {
        return poison_shape{};
    }
}

}  // namespace detail

/// A convolutional network: `network<input<Channels, Height, Width>, layers...>`. Its first use checks it. The
/// arguments are unconstrained so that a wrong one gives one short error, not the compiler's account of a concept.
template <class... InputAndLayers>
struct network : detail::verdict<detail::description<InputAndLayers...>> {
    using description = detail::description<InputAndLayers...>;

    /// The Hana list of the layers.
    static constexpr auto layers = description::body::layers;

    static constexpr auto input_shape = detail::unless_broken<description>(description::storage.input);
    static constexpr auto output_shape = detail::unless_broken<description>(description::storage.view().output());

    /// `shape_after<2>` or `shape_after<"layer1.0.conv1">`: the output of that layer or `seq`.
    template <detail::layer_key Key>
    static constexpr auto shape_after =
        detail::scope_output<description, Key>(detail::scope_verdict<description, Key>{});

    static constexpr auto parameter_count =
        detail::unless_broken<description>(description::storage.view().total(&detail::node::parameter_count));

    /// Of convolutions and dense layers, for one sample, padded taps included.
    static constexpr auto multiply_adds =
        detail::unless_broken<description>(description::storage.view().total(&detail::node::multiply_adds));

    /// The patch of the input, padding included, that one output value can depend on.
    static constexpr auto receptive_field =
        detail::unless_broken<description>(detail::receptive_field(description::storage));
};

namespace detail {

/// Finds a network's description without instantiating the network, which would raise its error inside a concept.
template <class T>
struct description_of {};
template <class... Ts>
struct description_of<network<Ts...>> {
    using type = description<Ts...>;
};

template <class T>
concept plain_network = requires { typename description_of<T>::type; };

template <class Net>
struct described {
    using type = typename Net::description;
};
template <plain_network Net>
struct described<Net> : description_of<Net> {};

template <class Net>
using description_for = typename described<Net>::type;

template <class Net>
inline constexpr bool is_valid = description_for<Net>::is_valid;

template <class Net>
inline constexpr graph_view graph_of = description_for<Net>::storage.view();

/// Whatever uses a network derives from this: a broken network's error is raised once, whoever comes first.
template <class Net>
using checked = verdict<description_for<Net>>;

template <class Description, class Input>
struct resized;
template <class Old, class... Layers, class Input>
struct resized<description<Old, Layers...>, Input> {
    using type = network<Input, Layers...>;
};

}  // namespace detail

/// A `network<...>`, or a class derived from one.
template <class T>
concept network_type = detail::plain_network<T> || requires { typename T::description; };

/// The same layers, with the same names, on another input size.
template <network_type Net, input_size Input>
using with_input = typename detail::resized<detail::description_for<Net>, Input>::type;

}  // namespace kiln
