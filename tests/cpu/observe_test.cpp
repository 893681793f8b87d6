#include <algorithm>
#include <numeric>

#include <kiln/run/training_engine.hpp>

#include "support/checks.hpp"
#include "support/compare.hpp"
#include "support/reference.hpp"

using namespace kiln;

namespace {

/// `slack` is how far rounding may have moved each value: those that near an edge may count on either side.
void check_summary(const activation_summary& actual, const test::doubles& values, double slack) {
    const auto size = static_cast<double>(values.size());
    const double mean = std::accumulate(values.begin(), values.end(), 0.0) / size;
    double squares = 0;
    for (const double value : values) squares += std::pow(value - mean, 2);
    const double deviation = std::sqrt(squares / (size - 1));
    BOOST_TEST(std::abs(actual.mean - mean) < 1e-5 * deviation);
    BOOST_TEST(actual.deviation == deviation, boost::test_tools::tolerance(1e-5));

    const auto check_count = [&](double count, double low, double high) {
        const auto within = [&](double margin) {
            return std::ranges::count_if(values, [&](double v) { return v >= low - margin && v <= high + margin; });
        };
        BOOST_TEST(std::llround(count) >= within(-slack));
        BOOST_TEST(std::llround(count) <= within(slack));
    };
    check_count(actual.near_zero * size, -1e30, 0.05F);
    for (int bin = 0; bin < 40; ++bin) check_count(actual.histogram.at(bin), bin / 4.0, (bin + 1) / 4.0);
}

activation_summary tally_of(const std::vector<float>& values, int seed) {
    const std::vector<int> widths = test::random_labels(std::ssize(values), cpu::lanes, seed);
    cpu::activation_tally tallies[2];
    for (std::size_t first = 0, turn = 0; first < values.size(); ++turn) {
        const std::size_t live = std::min<std::size_t>(widths[turn] + 1, values.size() - first);
        std::vector<float> lanes(cpu::lanes, std::nanf(""));
        std::copy_n(values.data() + first, live, lanes.begin());
        const cpu::vec one[]{cpu::load(lanes.data())};
        tallies[turn % 3 / 2].append(one, static_cast<std::int64_t>(live));
        first += live;
    }
    cpu::activation_totals all;
    for (cpu::activation_tally& each : tallies) each.add_into(all);
    return all.summary("");
}

void compare_observed(const cpu::program& code, int batch, int threads) {
    detail::model_state model{code.graph};
    model.initialise(seed{batch});
    test::randomise_batchnorms(model);
    cpu::training_engine engine{code, model, threads, 0, kiln::detail::alone, 1};  // in teams, however little the work
    const std::span<const activation_summary> summaries = engine.observe(code);
    const auto no_loss = [&](std::int64_t /*sample*/, const float* /*output*/, float* gradient) {
        std::fill_n(gradient, code.graph.output().size(), 0.0F);
        return 0.0;
    };
    std::vector<float> images;
    for (const int step : {1, 2}) {  // the first must leave nothing behind
        images = test::random_floats((batch + 2 - step) * code.graph.input.size(), step, -20, 20);
        engine.step(images.data(), batch + 2 - step, no_loss, 1, [](const cpu::update_job& /*job*/) {});
    }
    test::reference plain{model};
    plain.forwards(images, true);
    std::size_t next = 0;
    for (int node = 0; node < code.graph.size; ++node) {
        if (code.graph[node].parameter_count() == 0) continue;
        BOOST_TEST_INFO_SCOPE("layer " << node << ", batch " << batch << ", " << threads << " threads, "
                                       << code.cpu.block_samples() << " samples in a block");
        BOOST_TEST(summaries[next].layer == code.graph[node].name.text);
        check_summary(summaries[next++], plain.output_of(node), 2e-4);
    }
    BOOST_TEST(next == summaries.size());
}

}  // namespace

BOOST_AUTO_TEST_SUITE(observing)

BOOST_AUTO_TEST_CASE(a_tally_counts_any_number_of_values_in_any_pieces) {
    for (int seed = 0; seed < 40; ++seed) {
        BOOST_TEST_INFO_SCOPE("seed " << seed);
        const float offset = seed % 4 == 3 ? 1e4F : 0;  // at which sums of squares would cancel
        const std::vector<float> values = test::random_floats(2 + (seed * seed * 5), seed, offset - 4, offset + 12);
        check_summary(tally_of(values, seed), {values.begin(), values.end()}, 0);
    }
}

BOOST_AUTO_TEST_CASE(the_edges_are_those_of_histc) {
    const activation_summary counted =
        tally_of({0.05F, 0, -0.0F, -1e-9F, 0.0501F, 0.25F, 9.99F, 10, 10.001F, 1e18F}, 1);
    std::array<double, 40> expected{4, 1};
    expected.back() = 2;
    BOOST_TEST(counted.histogram == expected, boost::test_tools::per_element());
    BOOST_TEST(counted.near_zero == 0.4);
}

BOOST_AUTO_TEST_CASE(every_kind_of_layer_with_parameters_in_both_layouts) {
    using net = network<input<24, 14, 9>, conv<26, pad<0, 2>, no_bias>, batchnorm<>, silu, avg_pool<4>,
                        residual<batchnorm<>>, conv_transpose<3, kernel<2>>, flatten, linear<5>>;
    using enum detail::layout;
    static_assert(cpu::lanes != 8 || cpu::observed_outline<net, sample_lanes>.convolution_at(1).winograd.size == 4);
    for (const cpu::program& code :
         {cpu::observed_program<net, sample_lanes>(), cpu::observed_program<net, channel_lanes>()})
        for (const auto& [batch, threads] : {std::pair{2, 3}, {8, 1}, {19, 2}}) compare_observed(code, batch, threads);
}

BOOST_AUTO_TEST_SUITE_END()
