#include <atomic>
#include <cfenv>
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

BOOST_AUTO_TEST_CASE(kernels_have_their_own_floating_point_mode_and_each_thread_gets_its_own_back) {
    const auto mode_in_force = [] {
        const volatile float one = 1;
        const volatile float tiny = std::numeric_limits<float>::min();
        return std::pair{tiny / 4 > 0, one + tiny > 1};  // keeps denormals, rounds upwards
    };
    std::atomic<int> wrong = 0;
    std::fesetround(FE_UPWARD);  // outside too: LLVM's OpenMP undoes the first thread's change after a region
#pragma omp parallel num_threads(2)
    std::fesetround(FE_UPWARD);
    feenableexcept(FE_DIVBYZERO);  // which not every processor has
    const int traps = fegetexcept();
    run_phases(1, 2, [&](int /*phase*/, int /*part*/) {
        const volatile float zero = 0;
        wrong += static_cast<int>(mode_in_force() != std::pair{false, false} || 1 / zero < 1);
    });
    BOOST_TEST(fegetexcept() == traps);
    fedisableexcept(FE_DIVBYZERO);
#pragma omp parallel num_threads(2)
    {
        wrong += static_cast<int>(mode_in_force() != std::pair{true, true});
        std::fesetround(FE_TONEAREST);
    }
    std::fesetround(FE_TONEAREST);
    BOOST_TEST(wrong == 0);
}

BOOST_AUTO_TEST_CASE(openmps_settings_are_left_alone_and_a_callers_own_region_works) {
    const int usual = omp_get_max_threads();
    omp_set_num_threads(3);
    omp_set_dynamic(1);
    std::atomic<int> done = 0;
    const auto count = [&](int /*phase*/, int /*part*/) { ++done; };
    run_phases(3, 2, count);
    BOOST_TEST(omp_get_max_threads() == 3);
    BOOST_TEST(omp_get_dynamic() != 0);
    omp_set_dynamic(0);
    omp_set_num_threads(usual);
#pragma omp parallel for num_threads(2)
    for (int caller = 0; caller < 2; ++caller) run_phases(3, 2, count);
    BOOST_TEST(done == 18);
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
