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

template <class Factor, class Change>
constexpr auto times(Factor factor, Change change) {
    if constexpr (is_zero<Change>) {
        return zero;
    } else {
        return factor * change;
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
    using simplified::times;
    using std::is_same_v;
    if constexpr (is_same_v<Op, op::select>) {
        return select(f.a, differential(f.b, step), differential(f.c, step));
    } else {
        const auto da = differential(f.a, step);
        [[maybe_unused]] const auto db = differential(f.b, step);
        // clang-format off
        if constexpr      (is_same_v<Op, op::add>)      return sum(da, db);
        else if constexpr (is_same_v<Op, op::subtract>) return sum(da, times(-1, db));
        else if constexpr (is_same_v<Op, op::multiply>) return sum(times(f.b, da), times(f.a, db));
        else if constexpr (is_same_v<Op, op::divide>)   return times(1 / f.b, sum(da, times(-f, db)));
        else if constexpr (is_same_v<Op, op::negate>)   return times(-1, da);
        else if constexpr (is_same_v<Op, op::square>)   return times(2 * f.a, da);
        else if constexpr (is_same_v<Op, op::exp>)      return times(f, da);
        else if constexpr (is_same_v<Op, op::log>)      return times(1 / f.a, da);
        else if constexpr (is_same_v<Op, op::sqrt>)     return times(0.5 / f, da);
        else if constexpr (is_same_v<Op, op::tanh>)     return times(1 - square(f), da);
        else if constexpr (is_same_v<Op, op::sigmoid>)  return times(f * (1 - f), da);
        else if constexpr (is_same_v<Op, op::erf>)      return times(1.1283791671 * exp(-square(f.a)), da);  // 2 / sqrt(pi)
        // As in PyTorch: abs has slope 0 at 0, and at a tie each side of min and max gets half.
        else if constexpr (is_same_v<Op, op::abs>)      return select(f.a > 0, da, select(f.a < 0, times(-1, da), zero));
        else if constexpr (is_same_v<Op, op::min>)      return select(f.a < f.b, da, select(f.a > f.b, db, times(0.5, sum(da, db))));
        else if constexpr (is_same_v<Op, op::max>)      return select(f.a > f.b, da, select(f.a < f.b, db, times(0.5, sum(da, db))));
        else static_assert(detail::never<Op>, "kiln: a comparison is not a number. Use it as the first argument of select.");
        // clang-format on
    }
}

/// f'(x), as a formula of x.
template <expression Formula>
constexpr auto derivative(Formula f) {
    return differential(f, constant{1});
}

}  // namespace kiln::expr
