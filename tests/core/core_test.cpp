#include <atomic>
#include <cstdio>
#include <limits>
#include <numeric>

#include <fcntl.h>

#include <kiln/core/executor.hpp>
#include <kiln/core/progress.hpp>

#include "support/checks.hpp"

using namespace kiln::detail;

BOOST_AUTO_TEST_SUITE(core)

BOOST_AUTO_TEST_CASE(every_part_ends_a_phase_before_any_starts_the_next) {
    constexpr int parts = 5;
    std::atomic<int> done = 0;
    std::atomic<int> early = 0;
    run_phases(50, parts, [&](int phase, int /*part*/) { early += static_cast<int>(done++ / parts != phase); });
    BOOST_TEST(done == 250);
    BOOST_TEST(early == 0);
}

BOOST_AUTO_TEST_CASE(denormals_are_flushed_inside_and_not_after) {
    volatile float tiny = std::numeric_limits<float>::min();
    float inside = 1;
    run_phases(1, 1, [&](int /*phase*/, int /*part*/) { inside = tiny / 4; });
    BOOST_TEST(inside == 0);
    BOOST_TEST(tiny / 4 > 0);
}

BOOST_AUTO_TEST_CASE(random_numbers_are_uniform_and_keys_independent) {
    constexpr int count = 100'000;
    const std::vector<float> a = test::random_floats(count, 1);
    const std::vector<float> b = test::random_floats(count, 2);
    const auto mean_product = [](const float* left, const float* right) {
        return std::inner_product(left, left + count - 1, right, 0.0) / count;
    };
    // Each bound is about five standard errors.
    BOOST_TEST(std::abs(std::accumulate(a.begin(), a.end(), 0.0) / count) < 0.01);
    BOOST_TEST(std::abs(mean_product(a.data(), a.data()) - (1.0 / 3)) < 0.005);
    BOOST_TEST(std::abs(mean_product(a.data(), a.data() + 1)) < 0.005);
    BOOST_TEST(std::abs(mean_product(a.data(), b.data())) < 0.005);
}

BOOST_AUTO_TEST_CASE(the_progress_bar_draws_on_a_terminal) {
    const int terminal = posix_openpt(O_RDWR | O_NOCTTY);
    BOOST_REQUIRE(terminal >= 0 && grantpt(terminal) == 0 && unlockpt(terminal) == 0);
    std::FILE* screen = fdopen(open(ptsname(terminal), O_WRONLY | O_NOCTTY), "w");
    progress_bar bar{screen, "epoch 1/2", 4};
    bar.show(2, 0.25);
    std::string drawn(200, '\0');
    drawn.resize(static_cast<std::size_t>(read(terminal, drawn.data(), drawn.size())));
    BOOST_TEST(drawn == "\repoch 1/2 [###############...............]  50%  loss 0.2500\x1b[K");
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_CASE(threads_that_mostly_wait_are_halved_for_a_while) {
    kiln::detail::crowding crowd;
    for (int region = 0; region < 100; ++region) crowd.record(2, 0.001, 0.0018);
    BOOST_TEST(crowd.threads(2) == 2);
    for (int region = 0; region < 40; ++region) crowd.record(crowd.threads(2), 0.001, 0.0005);
    BOOST_TEST(crowd.threads(2) == 1);
    crowd.record(1, 1, 1);
    BOOST_TEST(crowd.threads(2) == 2);
}
