#include <cmath>
#include <limits>
#include <type_traits>

#include <kiln/cpu/vector_math.hpp>
#include <kiln/expr/derivative.hpp>
#include <kiln/expr/scalar.hpp>
#include <kiln/net/activation.hpp>

#include "support/checks.hpp"

using namespace kiln::expr;

namespace {

// ReLU's gradient is a mask, and constants drop out.
static_assert(std::is_same_v<decltype(differential(kiln::relu::formula, dx)), decltype(select(x <= zero, zero, dx))>);
static_assert(std::is_same_v<decltype(differential(x + exp(constant{2}), dx)), change>);

template <class Formula>
float on_vector(const Formula& f, float argument) {
    namespace cpu = kiln::cpu;
    return cpu::hn::GetLane(evaluate<cpu::vector_math>(f, arguments<cpu::vec>{cpu::splat(argument), cpu::splat(1)}));
}

/// The formula, on floats and on vectors, against a function of doubles; its derivative against central differences.
template <class Formula, class Function>
void check(const Formula& f, Function exact) {
    for (const float argument : test::random_floats(500, 1, -5, 5)) {
        const double value = exact(double{argument});
        const double slope = (exact(argument + 1e-6) - exact(argument - 1e-6)) / 2e-6;
        BOOST_TEST(std::abs(value_at(f, argument) - value) <= 1e-6 * (1 + std::abs(value)));
        BOOST_TEST(std::abs(on_vector(f, argument) - value) <= 1e-6 * (1 + std::abs(value)));
        BOOST_TEST(std::abs(on_vector(derivative(f), argument) - slope) <= 1e-5 * (1 + std::abs(slope)));
    }
}

constexpr float infinity = std::numeric_limits<float>::infinity();

}  // namespace

BOOST_AUTO_TEST_SUITE(expressions)

BOOST_AUTO_TEST_CASE(values_and_derivatives) {
    check((2 - x) / (1 + square(x)), [](double v) { return (2 - v) / (1 + (v * v)); });
    check(-exp(x / 2) * x, [](double v) { return -std::exp(v / 2) * v; });
    check(log(sqrt(1 + abs(x))), [](double v) { return std::log(std::sqrt(1 + std::abs(v))); });
    check(tanh(x) - erf(x), [](double v) { return std::tanh(v) - std::erf(v); });
    check(x * sigmoid(1.702 * x), [](double v) { return v / (1 + std::exp(-1.702 * v)); });
    check(min(max(x, -1), x * x), [](double v) { return std::min(std::max(v, -1.0), v * v); });
    check(select(x > 1, 3, select(x < -1, exp(x), x)), [](double v) {
        if (v > 1) return 3.0;
        return v < -1 ? std::exp(v) : v;
    });
}

BOOST_AUTO_TEST_CASE(a_guard_keeps_an_infinite_slope_out) {
    BOOST_TEST(on_vector(derivative(sqrt(max(x, 0))), -1) == 0);
    BOOST_TEST(on_vector(derivative(select(x > 0, log(x), x)), 0) == 1);
}

BOOST_AUTO_TEST_CASE(nan_is_kept) {
    const auto keeps = [](auto... formulas) { return (std::isnan(on_vector(formulas, NAN)) && ...); };
    BOOST_TEST(keeps(min(x, 0), min(0, x), max(x, 0), max(0, x), abs(x), exp(x), log(x), sqrt(x), tanh(x), sigmoid(x),
                     erf(x)));
    BOOST_TEST(keeps(kiln::relu::formula, kiln::relu6::formula, kiln::leaky_relu<>::formula, kiln::hardswish::formula));
}

BOOST_AUTO_TEST_CASE(the_ends_of_the_range) {
    for (const float huge : {200.0F, 1e30F, infinity}) {
        BOOST_TEST(on_vector(exp(x), huge) == infinity);
        BOOST_TEST(on_vector(exp(x), -huge) == 0);
        BOOST_TEST(on_vector(sigmoid(x), -huge) == 0);
        BOOST_TEST(on_vector(derivative(sigmoid(x)), -huge) == 0);
        BOOST_TEST(on_vector(tanh(x), huge) == 1);
        BOOST_TEST(on_vector(erf(x), -huge) == -1);
    }
    BOOST_TEST(on_vector(log(x), 0) == -infinity);
    BOOST_TEST(on_vector(log(x), infinity) == infinity);
    BOOST_TEST(std::isnan(on_vector(log(x), -1)));
    BOOST_TEST(on_vector(erf(x), 1e-10F) == std::erf(1e-10F), boost::test_tools::tolerance(1e-6F));
}

BOOST_AUTO_TEST_SUITE_END()
