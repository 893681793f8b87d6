#pragma once

#include <kiln/net/containers.hpp>
#include <kiln/net/input.hpp>

namespace kiln::detail {

/// A network as plain data: what plans, summaries and files are made from.
struct graph_view {
    shape input{};
    const node* nodes = nullptr;
    int size = 0;

    [[nodiscard]] constexpr const node& operator[](int i) const { return nodes[i]; }
    [[nodiscard]] constexpr const node* begin() const { return nodes; }
    [[nodiscard]] constexpr const node* end() const { return nodes + size; }
    [[nodiscard]] constexpr shape shape_of(int value) const { return value == 0 ? input : nodes[value - 1].out; }
    [[nodiscard]] constexpr shape output() const { return shape_of(size); }

    [[nodiscard]] constexpr index total(index (node::*count)() const) const {
        index sum = 0;
        for (const node& layer : *this) sum += (layer.*count)();
        return sum;
    }
};

template <int Capacity>
struct graph_storage {
    shape input{};
    node nodes[Capacity]{};
    scope scopes[Capacity]{};
    int node_count = 0;
    int scope_count = 0;
    problem first_problem{};

    [[nodiscard]] constexpr graph_view view() const { return {input, nodes, node_count}; }
};

template <class Input, class Body>
constexpr auto build_graph() {
    constexpr shape in = input_shape_of<Input>;
    graph_storage<Body::capacity> built{.input = in};
    graph_builder graph{built.nodes, built.scopes, in};
    graph.require(is_input<Input>, rule::missing_input);
    graph.require(in.channels >= 1 && in.height >= 1 && in.width >= 1, rule::input_size);
    graph.checked_shape(in.channels, in.height, in.width);
    Body::describe(graph);
    graph.require(graph.node_count() > 0, rule::no_layers);
    built.node_count = graph.node_count();
    built.scope_count = graph.scope_count();
    built.first_problem = graph.first_problem();
    return built;
}

/// A network's description, worked out without raising its error. `body` is the Hana list of its layers.
template <class Input = void, class... Layers>
struct description {
    using input_type = Input;
    using body = splice<Layers...>;
    static constexpr auto storage = build_graph<Input, body>();
    static constexpr bool is_valid = storage.first_problem.broken == rule::none;
};

}  // namespace kiln::detail
