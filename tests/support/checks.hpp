#pragma once

#include <cmath>
#include <cstddef>
#include <initializer_list>
#include <span>
#include <string>
#include <vector>

#include <boost/test/unit_test.hpp>

#include <kiln/core/error.hpp>
#include <kiln/core/random.hpp>

namespace test {

/// Uniform on [low, high).
inline std::vector<float> random_floats(std::int64_t count, int seed, float low = -1, float high = 1) {
    const kiln::detail::random_key key{kiln::seed{seed + 1000}, {}};
    std::vector<float> values(static_cast<std::size_t>(count));
    for (std::size_t i = 0; i < values.size(); ++i)
        values[i] = low + ((high - low) * key.uniform(static_cast<std::uint32_t>(i)));
    return values;
}

inline std::vector<int> random_labels(std::int64_t count, int classes, int seed) {
    const std::vector<float> draws = random_floats(count, seed, 0, static_cast<float>(classes));
    return {draws.begin(), draws.end()};
}

/// |actual - expected| / |expected| in the L2 norm; NaN if any value is.
template <class Actual, class Expected>
double relative_error(const Actual& actual, const Expected& expected) {
    BOOST_REQUIRE_EQUAL(actual.size(), expected.size());
    double miss = 0;
    double size = 0;
    for (std::size_t i = 0; i < actual.size(); ++i) {
        miss += std::pow(static_cast<double>(actual[i]) - expected[i], 2);
        size += std::pow(static_cast<double>(expected[i]), 2);
    }
    return miss == 0 ? 0 : std::sqrt(miss / size);
}

/// The action throws kiln::error, and its message holds every one of these parts.
template <class Action>
void check_error(Action action, std::initializer_list<std::string> parts) {
    try {
        action();
        BOOST_ERROR("no error; expected one with: " << *parts.begin());
    } catch (const kiln::error& thrown) {
        for (const std::string& part : parts)
            BOOST_CHECK_MESSAGE(std::string(thrown.what()).find(part) != std::string::npos,
                                "\"" << thrown.what() << "\" lacks \"" << part << "\"");
    }
}

}  // namespace test
