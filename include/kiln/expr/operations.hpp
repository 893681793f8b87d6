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

// NOLINTBEGIN(bugprone-macro-parentheses)
#define KILN_UNARY(function, operation) \
    template <symbolic A> \
    constexpr applied<op::operation, A> function(A&& a) { return {lift(std::forward<A>(a)), {}, {}}; }
#define KILN_BINARY(function, operation) \
    template <class A, class B> requires operands<A, B> \
    constexpr applied<op::operation, A, B> function(A&& a, B&& b) { return {lift(std::forward<A>(a)), lift(std::forward<B>(b)), {}}; }
// NOLINTEND(bugprone-macro-parentheses)

KILN_UNARY(operator-, negate)
KILN_UNARY(abs, abs)
KILN_UNARY(exp, exp)
KILN_UNARY(log, log)
KILN_UNARY(sqrt, sqrt)
KILN_UNARY(square, square)
KILN_UNARY(tanh, tanh)
KILN_UNARY(sigmoid, sigmoid)
KILN_UNARY(erf, erf)
KILN_BINARY(operator+, add)
KILN_BINARY(operator-, subtract)
KILN_BINARY(operator*, multiply)
KILN_BINARY(operator/, divide)
KILN_BINARY(min, min)
KILN_BINARY(max, max)
KILN_BINARY(operator<, less)
KILN_BINARY(operator<=, less_equal)
KILN_BINARY(operator>, greater)
KILN_BINARY(operator>=, greater_equal)

#undef KILN_UNARY
#undef KILN_BINARY

/// `yes` where the comparison holds, else `no`. A comparison with NaN does not hold.
template <expression Comparison, operand Yes, operand No>
constexpr applied<op::select, Comparison, Yes, No> select(Comparison&& holds, Yes&& yes, No&& no) {
    return {std::forward<Comparison>(holds), lift(std::forward<Yes>(yes)), lift(std::forward<No>(no))};
}

}  // namespace kiln::expr
