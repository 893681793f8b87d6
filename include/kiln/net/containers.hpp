#pragma once

#include <type_traits>

#include <boost/hana/unpack.hpp>

#include <kiln/core/fixed_string.hpp>
#include <kiln/net/layer.hpp>

namespace kiln {
namespace detail {

/// The base of every layer that has children. `layers` is their Hana list.
template <class... Layers>
struct container {
    static constexpr type_list<Layers...> layers{};
    static constexpr int capacity = (1 + ... + (capacity_of<Layers> + 1));
};

struct describe_in_order {
    graph_builder& graph;

    template <class... Types>
    constexpr void operator()(Types... /*layers*/) const {
        (describe<typename Types::type>(graph), ...);
    }
};

/// Whether a layer's children are numbered in its parent, so that it has no one name to replace.
template <class T>
concept spreads = T::spreads;

}  // namespace detail

/// Passes its input on: the usual shortcut of `residual`, or a branch of `concat`.
struct identity : detail::leaf<identity> {
    static constexpr void add(detail::graph_builder& /*graph*/, const detail::settings& /*chosen*/) {}
};

/// Layers in order, numbered in the parent.
template <class... Layers>
struct splice : detail::container<Layers...> {
    static constexpr bool spreads = true;

    static constexpr void describe(detail::graph_builder& graph) {
        boost::hana::unpack(splice::layers, detail::describe_in_order{graph});
    }
};

/// Layers in order, numbered from 0 under its own name, as in `nn.Sequential`.
template <class... Layers>
struct seq : detail::container<Layers...> {
    static constexpr void describe(detail::graph_builder& graph) {
        graph.enter();
        splice<Layers...>::describe(graph);
        graph.leave();
    }
};

/// The layers `Count` times over, each time with weights of their own, numbered in the parent.
template <int Count, class... Layers>
struct repeat : detail::container<Layers...> {
    static constexpr int rounds = Count;
    static constexpr int capacity = (Count > 0 ? Count : 1) * detail::container<Layers...>::capacity;
    static constexpr bool spreads = true;

    static constexpr void describe(detail::graph_builder& graph) {
        graph.require_at(graph.next_position(), Count >= 0, detail::rule::layer_size, {.number = Count});
        for (int round = 0; round < Count; ++round) splice<Layers...>::describe(graph);
    }
};

/// Main(x) + Shortcut(x). Main, and a Shortcut other than `identity`, are numbered in the parent.
template <class Main, class Shortcut = identity>
struct residual : detail::container<Main, Shortcut> {
    static constexpr bool has_shortcut = !std::is_same_v<Shortcut, identity>;
    static constexpr bool spreads = has_shortcut || detail::spreads<Main>;

    static constexpr void describe(detail::graph_builder& graph) {
        const detail::position where = graph.next_position();
        const int input = graph.value();
        detail::describe<Main>(graph);
        const int main_value = graph.value();
        const shape main = graph.current();
        graph.continue_from(input);
        if constexpr (has_shortcut) detail::describe<Shortcut>(graph);
        graph.require_at(where, main == graph.current(), detail::rule::residual_shapes, {.other = main});
        // The addition follows whichever branch ran last, so that it can be fused into it.
        const int other = has_shortcut ? main_value : input;
        if constexpr (!has_shortcut) graph.continue_from(main_value);
        graph.add({.op = detail::operation::add, .label = "add", .out = main, .second = other});
    }
};

/// Runs every branch on the same input and joins their channels, in order. Branches are numbered as in `seq`.
template <class... Branches>
struct concat : detail::container<Branches...> {
    static constexpr void describe(detail::graph_builder& graph) {
        graph.enter();
        graph.require(sizeof...(Branches) > 0, detail::rule::layer_size);
        [[maybe_unused]] const int input = graph.value();
        [[maybe_unused]] int joined = detail::no_value;
        ((graph.continue_from(input), detail::describe<Branches>(graph), joined = join(graph, joined)), ...);
        graph.leave();
    }

  private:
    /// Appends the current value's channels to those of `joined`.
    static constexpr int join(detail::graph_builder& graph, int joined) {
        if (joined == detail::no_value) return graph.value();
        const shape left = graph.shape_of(joined);
        const shape right = graph.current();
        graph.require(left.height == right.height && left.width == right.width, detail::rule::concat_shapes,
                      {.other = left});
        const int branch = graph.value();
        graph.continue_from(joined);
        graph.add({.op = detail::operation::concat,
                   .label = "concat",
                   .out = graph.checked_shape((1.0 * left.channels) + right.channels, left.height, left.width),
                   .second = branch});
        return graph.value();
    }
};

/// Gives a layer this name in place of its number. Layers that would be numbered in the parent are numbered under it.
template <fixed_string Name, class Layer>
struct named : detail::container<Layer> {
    static constexpr void describe(detail::graph_builder& graph) {
        graph.name_next(Name.text);
        detail::describe<std::conditional_t<detail::spreads<Layer>, seq<Layer>, Layer>>(graph);
    }
};

}  // namespace kiln
