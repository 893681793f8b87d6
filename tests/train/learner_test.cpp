#include <algorithm>
#include <set>

#include <kiln/kiln.hpp>

#include "support/checks.hpp"
#include "support/files.hpp"
#include "support/fixture.hpp"

using namespace kiln;
using test::check_error;

namespace {

using tiny = network<input<2, 1, 3>, flatten, linear<2>>;

/// The label says whether the first pixel is bright. The second channel is constant.
samples<> bright_or_dark(int count, int classes = 2) {
    std::vector<std::uint8_t> pixels;
    std::vector<int> labels;
    for (int i = 0; i < count; ++i) {
        labels.push_back(i % 2);
        pixels.insert(pixels.end(), {static_cast<std::uint8_t>((200 * (i % 2)) + (i % 50)), 9,
                                     static_cast<std::uint8_t>(i), 77, 77, 77});
    }
    return {tiny::input_shape, pixels, labels, classes};
}

/// A data set of the user's own, which notes what is read. Its targets are its labels, one-hot.
struct watched {
    using target = float;
    samples<> set;
    mutable std::vector<std::int64_t> reads{};

    [[nodiscard]] std::int64_t size() const { return set.size(); }
    [[nodiscard]] shape image_shape() const { return set.image_shape(); }
    static int targets_per_sample() { return 2; }
    void read(std::int64_t sample, std::span<float> image, std::span<float> tags) const {
        int label = 0;
        set.read(sample, image, {&label, 1});
        tags[0] = static_cast<float>(1 - label);
        tags[1] = static_cast<float>(label);
        reads.push_back(sample);
    }
};

struct with_data : test::scratch_folder {
    split<samples<>> data{bright_or_dark(100), bright_or_dark(31)};
    model<tiny> net{seed{1}};
    learner_options quiet{.batch = 7, .log = nullptr};
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(learning, with_data)

BOOST_AUTO_TEST_CASE(it_learns_with_a_constant_channel_and_prints_plain_rows) {
    const detail::file_handle log{std::fopen((folder / "log").c_str(), "w")};
    const auto history = learner{net, data, cross_entropy{}, {.batch = 7, .log = log.get()}}.fit_one_cycle(3, 0.1);
    BOOST_TEST(history.size() == 3);
    BOOST_TEST(history.back().accuracy == 1);
    const std::string table = test::read_file(folder / "log");
    BOOST_TEST(table.starts_with("epoch  train_loss  valid_loss    accuracy      time\n    1  "));
    BOOST_TEST(table.find(fmt::format("    3  {:10.6f}  {:10.6f}    1.000000", history[2].train_loss,
                                      history[2].valid_loss)) != std::string::npos);
    BOOST_TEST(std::ranges::count(table, '\n') == 4);
    BOOST_TEST(table.find_first_of("\r\x1b") == std::string::npos);
}

BOOST_AUTO_TEST_CASE(training_reshuffles_and_drops_a_partial_batch_and_validation_does_neither) {
    const split tagged{watched{bright_or_dark(100)}, watched{bright_or_dark(31)}};
    learner learn{net, tagged, binary_cross_entropy{}, sgd{}, quiet};
    learn.add_metric(f_beta{.beta = 2});
    std::set<std::vector<std::int64_t>> orders;
    for (int fit = 0; fit < 3; ++fit) {
        tagged.train.reads.clear();
        tagged.valid.reads.clear();
        learn.fit(1, 0.1);
        BOOST_TEST(tagged.train.reads.size() == 98);
        BOOST_TEST(std::set(tagged.train.reads.begin(), tagged.train.reads.end()).size() == 98);
        BOOST_TEST((tagged.valid.reads.size() == 31 && std::ranges::is_sorted(tagged.valid.reads)));
        orders.insert(tagged.train.reads);
    }
    BOOST_TEST(orders.size() == 3);
    BOOST_TEST(learn.validate().accuracy == 1);
    BOOST_TEST(learn.validate().metrics.at(0) == 1);
}

BOOST_AUTO_TEST_CASE(a_normalisation_that_was_set_is_kept) {
    net.set_normalisation(normalisation::none());
    const learner learn{net, data, cross_entropy{}, {}};
    BOOST_CHECK(net.input_normalisation() == normalisation::none());
}

BOOST_AUTO_TEST_CASE(one_cycle_over_one_or_two_batches) {
    for (const int batch : {100, 50}) {
        const auto history =
            learner{net, data, cross_entropy{}, {.batch = batch, .log = nullptr}}.fit_one_cycle(1, 0.1);
        BOOST_TEST(std::isfinite(history.back().train_loss + history.back().valid_loss));
    }
}

BOOST_AUTO_TEST_CASE(an_empty_validation_set_has_no_figures) {
    data.valid = bright_or_dark(0);
    BOOST_TEST(std::isnan(learner{net, data, cross_entropy{}, quiet}.fit(1, 0.1).back().accuracy));
}

BOOST_AUTO_TEST_CASE(divergence_stops_training_and_leaves_finite_weights) {
    const split tagged{watched{bright_or_dark(100)}, watched{bright_or_dark(31)}};
    check_error([&] { learner{net, tagged, mean_squared_error{}, sgd{}, quiet}.fit(5, 1e4); },
                {"training stopped", "Lower the rate"});
    BOOST_TEST(std::ranges::all_of(test::all_values(net.state()), [](float value) { return std::isfinite(value); }));
}

BOOST_AUTO_TEST_CASE(bad_data_is_refused_before_the_model_changes) {
    const auto refuses = [&](const split<samples<>>& bad, std::initializer_list<std::string> parts) {
        check_error([&] { return learner{net, bad, cross_entropy{}, quiet}; }, parts);
    };
    refuses({bright_or_dark(6), data.valid}, {"6 samples", "one batch of 7"});
    refuses({bright_or_dark(9, 10), data.valid}, {"10 classes", "2 outputs"});
    refuses({data.train, {{1, 2, 3}, std::vector<std::uint8_t>(6), {0}}},
            {"validation sample is 1x2x3", "takes 2x1x3"});
    refuses({data.train, {{2, 1, 3}, std::vector<std::uint8_t>(12), {0, 2}}}, {"validation sample 1", "label is 2"});
    refuses({data.train, {{2, 1, 3}, std::vector<std::uint8_t>(6), {0, 1}}}, {"has 2 targets", "needs 1"});
    check_error([&] { return learner{net, data, cross_entropy{}, {.batch = 0}}; }, {"batch is 0"});
    BOOST_TEST(!net.input_normalisation());
    check_error([] { return samples<>{{1, 2, 2}, std::vector<std::uint8_t>(7), {0}}; }, {"7 pixels", "1x2x2"});
    check_error([] { return samples<>{{1, 2, 2}, std::vector<std::uint8_t>(8), {0}}; }, {"1 targets", "2 images"});
}

BOOST_AUTO_TEST_SUITE_END()
