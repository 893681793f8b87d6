#pragma once

#include <type_traits>
#include <utility>

namespace kiln {

/// The shape of a tensor expression, as a type.
template <int Channels, int Height, int Width>
struct sized {
    static constexpr int channels = Channels;
    static constexpr int height = Height;
    static constexpr int width = Width;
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

template <class Left, class Right>
inline constexpr bool tensor_shapes_agree =  // NOLINTNEXTLINE(misc-redundant-expression): only for some arguments
    std::is_same_v<Left, Right> || std::is_same_v<Left, any_size> || std::is_same_v<Right, any_size>;

/// Shapes that differ give `any_size`, so that the error which `combine` raises is the only one.
template <class Left, class Right>
using common_size = std::conditional_t<std::is_same_v<Left, any_size>, Right,
                                       std::conditional_t<tensor_shapes_agree<Left, Right>, Left, any_size>>;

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
    using size = common_size<common_size<typename A::size, typename B::size>, typename C::size>;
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

/// Two plain numbers are left to the language.
template <class T, class Other>
concept operand_beside = operand<T> && (symbolic<T> || symbolic<Other>);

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

template <class Operation, class A, class B = no_operand, class C = no_operand>
constexpr apply<Operation, A, B, C> combine(A a, B b = {}, C c = {}) {
    using left = std::conditional_t<tensor_shapes_agree<typename A::size, typename B::size>,
                                    common_size<typename A::size, typename B::size>, typename A::size>;
    using right =
        std::conditional_t<tensor_shapes_agree<typename A::size, typename B::size>, typename C::size, typename B::size>;
    static_assert(tensor_shapes_agree<left, right>,
                  "kiln: the parts of a tensor expression must have the same shape. Give each convolve the same kernel "
                  "size, stride and pad, or change a tensor's size.");
    return {std::move(a), std::move(b), std::move(c)};
}

}  // namespace expr
}  // namespace kiln
