#pragma once

#include <bit>
#include <cstdint>
#include <tuple>
#include <type_traits>

#include <kiln/expr/expression.hpp>

/// nvcc must write out a kernel's template arguments as source text, which it cannot do for a name or a formula. So
/// kernels never see a network's type, and a formula is spelled as types and integers.
namespace kiln::gpu {

template <class Leaf>
struct spelled_leaf {
    static constexpr Leaf formula{};
};
template <std::uint32_t Bits>
struct spelled_number {
    static constexpr expr::constant formula{std::bit_cast<float>(Bits)};
};
template <class Operation, class A, class B, class C>
struct spelled_operation {
    static constexpr auto formula = expr::combine<Operation>(A::formula, B::formula, C::formula);
};

template <class Holder, int Number>
struct operand_of {
    static constexpr auto formula =
        std::get<Number>(std::tuple{Holder::formula.a, Holder::formula.b, Holder::formula.c});
};

/// `Holder` has the formula.
template <class Holder, class Formula = std::remove_cv_t<decltype(Holder::formula)>>
struct spelling {
    using type = spelled_leaf<Formula>;
};
template <class Holder>
struct spelling<Holder, expr::constant> {
    using type = spelled_number<std::bit_cast<std::uint32_t>(Holder::formula.value)>;
};
template <class Holder, class Operation, class A, class B, class C>
struct spelling<Holder, expr::apply<Operation, A, B, C>> {
    using type = spelled_operation<Operation, typename spelling<operand_of<Holder, 0>>::type,
                                   typename spelling<operand_of<Holder, 1>>::type,
                                   typename spelling<operand_of<Holder, 2>>::type>;
};

}  // namespace kiln::gpu
