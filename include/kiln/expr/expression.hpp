#pragma once

#include <type_traits>
#include <utility>

#include <kiln/core/arithmetic.hpp>

namespace kiln {

/// The shape of a tensor expression, as a type.
template <int Channels, int Height, int Width>
struct sized {
    static constexpr int channels = Channels;
    static constexpr int height = Height;
    static constexpr int width = Width;
};

template <class Left, class Right>
struct tensor_shapes_differ {
    static_assert(detail::never<Left>,
                  "kiln: both sides of a tensor expression must have the same shape. Give each convolve the same "
                  "kernel size, stride and pad, or change the tensor's size.");
};

namespace expr {

/// The shape of a number or a formula of x: it goes with any other.
struct any_size {
    static constexpr int channels = 1;
    static constexpr int height = 1;
    static constexpr int width = 1;
};

/// A base for operands from other namespaces, so that argument-dependent lookup finds `+` and `sqrt` here.
struct brings_operators {};

/// The shape that two operands have in common.
template <class Left, class Right>
struct common_size {
    static constexpr auto raised = sizeof(tensor_shapes_differ<Left, Right>);
    static_assert(raised > 0);
    using type = any_size;  // no further error follows
};
template <class Left, class Right>
    requires std::is_same_v<Left, Right> || std::is_same_v<Left, any_size> || std::is_same_v<Right, any_size>
struct common_size<Left, Right> {
    using type = std::conditional_t<std::is_same_v<Left, any_size>, Right, Left>;
};

/// The argument of a formula.
struct variable {
    using size = any_size;
};
/// The small change of the argument, in a differential.
struct change {
    using size = any_size;
};
struct constant {
    using size = any_size;
    float value;
};
/// A zero that the compiler knows of: it drops out of derivatives and makes `select` a mask.
struct zero_constant {
    using size = any_size;
};
struct no_operand {
    using size = any_size;
};

/// An operation on up to three operands. A structural type, so a formula can be a template argument.
template <class Operation, class A, class B = no_operand, class C = no_operand>
struct apply {
    using size = typename common_size<typename common_size<typename A::size, typename B::size>::type,
                                      typename C::size>::type;
    A a;
    B b;
    C c;
};

inline constexpr variable x{};
inline constexpr change dx{};
inline constexpr zero_constant zero{};

template <class T>
concept expression = requires { typename std::remove_cvref_t<T>::size; };

/// An expression, or a thing that stands in one by way of `as_expression()`, as a tensor does.
template <class T>
concept symbolic = expression<T> || requires(T thing) { thing.as_expression(); };

template <class T>
concept operand = symbolic<T> || std::is_arithmetic_v<std::remove_cvref_t<T>>;

template <class... Ts>
concept operands = (operand<Ts> && ...) && (symbolic<Ts> || ...);

template <operand T>
constexpr auto lift(T&& thing) {
    if constexpr (expression<T>) {
        return std::forward<T>(thing);
    } else if constexpr (symbolic<T>) {
        return std::forward<T>(thing).as_expression();
    } else {
        return constant{static_cast<float>(thing)};
    }
}

template <class Operation, class... Ts>
using applied = apply<Operation, decltype(lift(std::declval<Ts>()))...>;

}  // namespace expr
}  // namespace kiln
