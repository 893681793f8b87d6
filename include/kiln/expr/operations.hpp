#pragma once

#include <utility>

#include <kiln/expr/expression.hpp>

/// The vocabulary of formulas. Each function only builds a node; evaluate.hpp and derivative.hpp give it meaning.
namespace kiln::expr {

namespace op {
struct negate;
struct abs;
struct exp;
struct log;
struct sqrt;
struct square;
struct tanh;
struct sigmoid;
struct erf;
struct add;
struct subtract;
struct multiply;
struct divide;
struct min;
struct max;
struct less;
struct less_equal;
struct greater;
struct greater_equal;
struct select;
}  // namespace op

// A table, not macros: compilers would print each macro's expansion in every error.
// clang-format off
template <symbolic A> constexpr applied<op::negate, A> operator-(A&& a) { return combine<op::negate>(lift(std::forward<A>(a))); }
template <symbolic A> constexpr applied<op::abs, A> abs(A&& a) { return combine<op::abs>(lift(std::forward<A>(a))); }
template <symbolic A> constexpr applied<op::exp, A> exp(A&& a) { return combine<op::exp>(lift(std::forward<A>(a))); }
template <symbolic A> constexpr applied<op::log, A> log(A&& a) { return combine<op::log>(lift(std::forward<A>(a))); }
template <symbolic A> constexpr applied<op::sqrt, A> sqrt(A&& a) { return combine<op::sqrt>(lift(std::forward<A>(a))); }
template <symbolic A> constexpr applied<op::square, A> square(A&& a) { return combine<op::square>(lift(std::forward<A>(a))); }
template <symbolic A> constexpr applied<op::tanh, A> tanh(A&& a) { return combine<op::tanh>(lift(std::forward<A>(a))); }
template <symbolic A> constexpr applied<op::sigmoid, A> sigmoid(A&& a) { return combine<op::sigmoid>(lift(std::forward<A>(a))); }
template <symbolic A> constexpr applied<op::erf, A> erf(A&& a) { return combine<op::erf>(lift(std::forward<A>(a))); }

template <operand A, operand_beside<A> B> constexpr applied<op::add, A, B> operator+(A&& a, B&& b) {
    return combine<op::add>(lift(std::forward<A>(a)), lift(std::forward<B>(b)));
}
template <operand A, operand_beside<A> B> constexpr applied<op::subtract, A, B> operator-(A&& a, B&& b) {
    return combine<op::subtract>(lift(std::forward<A>(a)), lift(std::forward<B>(b)));
}
template <operand A, operand_beside<A> B> constexpr applied<op::multiply, A, B> operator*(A&& a, B&& b) {
    return combine<op::multiply>(lift(std::forward<A>(a)), lift(std::forward<B>(b)));
}
template <operand A, operand_beside<A> B> constexpr applied<op::divide, A, B> operator/(A&& a, B&& b) {
    return combine<op::divide>(lift(std::forward<A>(a)), lift(std::forward<B>(b)));
}
template <operand A, operand_beside<A> B> constexpr applied<op::min, A, B> min(A&& a, B&& b) {
    return combine<op::min>(lift(std::forward<A>(a)), lift(std::forward<B>(b)));
}
template <operand A, operand_beside<A> B> constexpr applied<op::max, A, B> max(A&& a, B&& b) {
    return combine<op::max>(lift(std::forward<A>(a)), lift(std::forward<B>(b)));
}
template <operand A, operand_beside<A> B> constexpr applied<op::less, A, B> operator<(A&& a, B&& b) {
    return combine<op::less>(lift(std::forward<A>(a)), lift(std::forward<B>(b)));
}
template <operand A, operand_beside<A> B> constexpr applied<op::less_equal, A, B> operator<=(A&& a, B&& b) {
    return combine<op::less_equal>(lift(std::forward<A>(a)), lift(std::forward<B>(b)));
}
template <operand A, operand_beside<A> B> constexpr applied<op::greater, A, B> operator>(A&& a, B&& b) {
    return combine<op::greater>(lift(std::forward<A>(a)), lift(std::forward<B>(b)));
}
template <operand A, operand_beside<A> B> constexpr applied<op::greater_equal, A, B> operator>=(A&& a, B&& b) {
    return combine<op::greater_equal>(lift(std::forward<A>(a)), lift(std::forward<B>(b)));
}
// clang-format on

/// `yes` where the comparison holds, else `no`. A comparison with NaN does not hold.
template <expression Comparison, operand Yes, operand No>
constexpr applied<op::select, Comparison, Yes, No> select(Comparison&& holds, Yes&& yes, No&& no) {
    return combine<op::select>(std::forward<Comparison>(holds), lift(std::forward<Yes>(yes)),
                               lift(std::forward<No>(no)));
}

}  // namespace kiln::expr
