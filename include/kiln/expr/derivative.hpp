#pragma once

#include <type_traits>

#include <kiln/core/arithmetic.hpp>
#include <kiln/expr/operations.hpp>

namespace kiln::expr {
namespace simplified {

template <class T>
concept is_zero = std::is_same_v<T, zero_constant>;

template <class A, class B>
constexpr auto sum(A a, B b) {
    if constexpr (is_zero<A>) {
        return b;
    } else if constexpr (is_zero<B>) {
        return a;
    } else {
        return a + b;
    }
}

}  // namespace simplified

/// f'(x) * `step`, by the chain rule. With `dx` as the step it carries a gradient back through f: ReLU's comes out as
/// select(x <= 0, 0, dx), with no multiplication.
template <expression Leaf, expression Step>
constexpr auto differential(Leaf /*leaf*/, Step step) {
    if constexpr (std::is_same_v<Leaf, variable>) {
        return step;
    } else {
        return zero;
    }
}

template <class Op, class A, class B, class C, expression Step>
constexpr auto differential(apply<Op, A, B, C> f, Step step) {
    using simplified::sum;
    using std::is_same_v;
    // Each factor joins the step on its way inwards, so that a mask comes last: sqrt(max(x, 0)) has slope 0 below 0,
    // not infinity times 0.
    [[maybe_unused]] const auto via_a = [&](auto scaled) { return differential(f.a, scaled); };
    [[maybe_unused]] const auto via_b = [&](auto scaled) { return differential(f.b, scaled); };
    // clang-format off
    if constexpr      (is_same_v<Op, op::select>)   return select(f.a, via_b(step), differential(f.c, step));
    else if constexpr (is_same_v<Op, op::add>)      return sum(via_a(step), via_b(step));
    else if constexpr (is_same_v<Op, op::subtract>) return sum(via_a(step), via_b(-step));
    else if constexpr (is_same_v<Op, op::multiply>) return sum(via_a(f.b * step), via_b(f.a * step));
    else if constexpr (is_same_v<Op, op::divide>)   return sum(via_a(step / f.b), via_b(-f * (step / f.b)));
    else if constexpr (is_same_v<Op, op::negate>)   return via_a(-step);
    else if constexpr (is_same_v<Op, op::square>)   return via_a(2 * f.a * step);
    else if constexpr (is_same_v<Op, op::exp>)      return via_a(f * step);
    else if constexpr (is_same_v<Op, op::log>)      return via_a(step / f.a);
    else if constexpr (is_same_v<Op, op::sqrt>)     return via_a(0.5 * step / f);
    else if constexpr (is_same_v<Op, op::tanh>)     return via_a((1 - square(f)) * step);
    else if constexpr (is_same_v<Op, op::sigmoid>)  return via_a(f * (1 - f) * step);
    else if constexpr (is_same_v<Op, op::erf>)      return via_a(1.1283791671 * exp(-square(f.a)) * step);  // 2 / sqrt(pi)
    // As in PyTorch: abs has slope 0 at 0, and at a tie each side of min and max gets half.
    else if constexpr (is_same_v<Op, op::abs>)      return select(f.a > 0, via_a(step), select(f.a < 0, via_a(-step), zero));
    else if constexpr (is_same_v<Op, op::min>)      return select(f.a < f.b, via_a(step), select(f.a > f.b, via_b(step), sum(via_a(0.5 * step), via_b(0.5 * step))));
    else if constexpr (is_same_v<Op, op::max>)      return select(f.a > f.b, via_a(step), select(f.a < f.b, via_b(step), sum(via_a(0.5 * step), via_b(0.5 * step))));
    else static_assert(detail::never<Op>, "kiln: a comparison is not a number. Use it as the first argument of select.");
    // clang-format on
}

/// f'(x), as a formula of x.
template <expression Formula>
constexpr auto derivative(Formula f) {
    return differential(f, constant{1});
}

}  // namespace kiln::expr
