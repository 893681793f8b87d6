#pragma once

#include <boost/hana/basic_tuple.hpp>
#include <boost/hana/type.hpp>

#include <kiln/net/graph_builder.hpp>
#include <kiln/net/options.hpp>

namespace kiln {

/// A type that can describe itself to a network's graph. `capacity` bounds the nodes and names that it adds.
template <class T>
concept layer = requires(detail::graph_builder& graph) {
    T::describe(graph);
    T::capacity;
};

namespace detail {

namespace hana = boost::hana;

template <class... Ts>
using type_list = hana::basic_tuple<hana::type<Ts>...>;

struct option_check {
    rule broken = rule::none;
    int at = 0;  // the option's place in the list
};

template <class T>
constexpr unsigned option_kind() {
    if constexpr (option<T>) {
        return T::kind;
    } else {
        return 0;
    }
}

template <class... Options>
constexpr option_check check_options(unsigned allowed) {
    constexpr unsigned padding = takes::pad | takes::pad_same;
    const unsigned kinds[] = {option_kind<Options>()..., 0};
    unsigned seen = 0;
    for (int i = 0; i < static_cast<int>(sizeof...(Options)); ++i) {
        if ((kinds[i] & allowed) == 0) return {rule::unknown_option, i};
        if ((kinds[i] & seen) != 0) return {rule::repeated_option, i};
        seen |= (kinds[i] & padding) != 0 ? padding : kinds[i];
    }
    return {};
}

template <class... Options>
constexpr settings apply_options(settings chosen) {
    if constexpr ((option<Options> && ...)) {
        (Options::set(chosen), ...);
        chosen.given = (0U | ... | Options::kind);
    }
    return chosen;
}

/// The base of every layer without children. `Layer::add(graph, settings)` checks its numbers and adds its node.
template <class Layer, unsigned Allowed = 0, class... Options>
struct leaf {
    static constexpr int capacity = 1;
    static constexpr settings defaults{};
    static constexpr option_check options_verdict = check_options<Options...>(Allowed);
    using options = type_list<Options...>;

    static constexpr void describe(graph_builder& graph) {
        graph.enter();
        if (graph.require(options_verdict.broken == rule::none, options_verdict.broken))
            Layer::add(graph, apply_options<Options...>(Layer::defaults));
        graph.leave();
    }
};

template <class T>
constexpr void describe(graph_builder& graph) {
    if (graph.failed()) return;
    if constexpr (layer<T>) {
        T::describe(graph);
    } else {
        graph.enter();
        graph.require(false, rule::not_a_layer);
    }
}

template <class T>
inline constexpr int capacity_of = 1;
template <layer T>
inline constexpr int capacity_of<T> = T::capacity;

}  // namespace detail
}  // namespace kiln
