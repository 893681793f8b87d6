#include <numeric>

#include <kiln/kiln.hpp>
#include <kiln/train/activation_stats.hpp>
#include <kiln/train/recorder.hpp>

#include "support/bars.hpp"
#include "support/files.hpp"

using namespace kiln;
using test::check_error;

namespace {

struct job : test::scratch_folder {
    split<samples<float>> data{test::bars(24, 1), test::bars(10, 3)};
    model<test::bar_reader> net{seed{1}};
    learner<test::bar_reader, split<samples<float>>, cross_entropy> learn{
        net, data, {}, {.batch = 8, .threads = 1, .log = nullptr}};
};

/// Throws something that is no `std::exception`, at one batch of all fits.
struct fuse {
    int batches_left;

    void after_batch(const fit_state& /*fit*/) {
        if (--batches_left == 0) throw fuse{};
    }
};

/// Everything that two fits leave in the callbacks, but for the times.
std::string recorded(const std::filesystem::path& checkpoints, int batches = -1) {
    job run;
    run.learn.add_metric(accuracy{});
    const recorder& record = run.learn.add_callback(recorder{4});
    const activation_stats& stats = run.learn.add_callback(activation_stats{6});
    run.learn.add_callback(fuse{batches});
    if (!checkpoints.empty()) run.learn.checkpoint_to(checkpoints, 0);
    run.learn.fit_one_cycle(2, run.learn.lr_find({.first = 1e-3, .last = 0.1, .steps = 12}).suggestion);
    run.learn.fit(2, 0.01);
    BOOST_TEST(record.epochs().back().epoch == 4);
    BOOST_TEST(record.epochs().back().batch == 12);
    std::string all = stats.save_state();
    for (const batch_record& row : record.batches()) all += fmt::format("{} {} {};", row.batch, row.loss, row.rate);
    for (const epoch_record& row : record.epochs())
        all += fmt::format("{} {} {} {};", row.epoch, row.batch, row.valid_loss, row.metrics.at(0));
    return all;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(recording)

BOOST_AUTO_TEST_CASE(a_table_stays_bounded_and_each_row_is_the_mean_of_its_batches) {
    for (int seed = 0; seed < 30; ++seed) {
        const int most_rows = 2 + (seed % 9);
        const std::vector<float> figures = test::random_floats(1 + (seed * seed * 3), seed, 1, 2);
        detail::batch_table table{1, most_rows};
        for (const float& each : figures) table.add(&each);
        BOOST_TEST(table.rows() <= most_rows);
        BOOST_TEST(table.rows() >= std::min<std::int64_t>(std::ssize(figures), (most_rows / 2) + 1));
        std::int64_t covered = 0;
        for (std::int64_t row = 0; row < table.rows(); ++row) {
            const auto [first, last] = table.batches_of(row);
            BOOST_TEST(first == std::exchange(covered, last));
            const double sum = std::accumulate(figures.begin() + first, figures.begin() + last, 0.0);
            BOOST_TEST(double{*table[row]} == sum / static_cast<double>(last - first),
                       boost::test_tools::tolerance(1e-5));
        }
        BOOST_TEST(covered == std::ssize(figures));
    }
    check_error([] { recorder{1}; }, {"most_rows is 1"});
}

BOOST_FIXTURE_TEST_CASE(watching_and_searching_change_no_bit_of_training, job) {
    job plain;
    plain.learn.fit_one_cycle(2, 0.05);
    plain.learn.fit(2, 0.05);

    learn.fit_one_cycle(2, 0.05);
    const activation_stats& stats = learn.add_callback(activation_stats{});
    learn.lr_find();
    learn.lr_find({.first = 1e-3, .last = 1e6});  // which is cut short
    learn.fit(2, 0.05);
    BOOST_TEST((net.state().snapshot() == plain.net.state().snapshot()));
    BOOST_TEST(stats.of("head").size() == 6);
    check_error([&] { static_cast<void>(stats.of("1")); }, {R"(layer "1")", R"(["0", "head"])"});
}

BOOST_FIXTURE_TEST_CASE(lr_find_names_what_is_wrong_and_restores_the_model, job) {
    const std::string before = net.state().snapshot();
    check_error([&] { learn.lr_find({.first = 0}); }, {"from 0 to 10"});
    check_error([&] { learn.lr_find({.last = 1e9}); }, {"last rate"});
    check_error([&] { learn.lr_find({.steps = 3}); }, {"steps are 3"});
    check_error([&] { learn.lr_find({.first = 1e3, .last = 1e6}); }, {"start from a lower rate"});
    BOOST_TEST((net.state().snapshot() == before));
}

BOOST_FIXTURE_TEST_CASE(a_step_that_is_not_finite_ends_a_search, job) {
    detail::optimiser_state optimiser{{}, detail::parameter_groups{net.state().graph()}};
    const detail::fit_loop loop{24, 8, seed{1}, &net.state(), &detail::alone};
    float loss = 0;
    const auto search_up_to = [&](double limit) {
        return detail::find_rate(loop, optimiser, {}, 0.9, [&](const detail::batch_order& /*next*/, step_settings now) {
            if (now.rate > limit) throw divergence{"too high"};
            loss = static_cast<float>(1 - now.rate);
            return std::span<const float>{&loss, 1};
        });
    };
    BOOST_TEST(search_up_to(0.0011).rates.size() == 51);
    check_error([&] { search_up_to(0); }, {"too high"});
}

BOOST_FIXTURE_TEST_CASE(an_easy_first_batch_does_not_end_a_search, job) {
    detail::optimiser_state optimiser{{}, detail::parameter_groups{net.state().graph()}};
    const detail::fit_loop loop{24, 8, seed{1}, &net.state(), &detail::alone};
    float loss = 0;
    const auto train = [&](const detail::batch_order& /*next*/, step_settings /*now*/) {
        loss = loss == 0 ? 0.001F : 0.1F;
        return std::span<const float>{&loss, 1};
    };
    BOOST_TEST(detail::find_rate(loop, optimiser, {}, 0.9, train).rates.size() == 100);
}

BOOST_FIXTURE_TEST_CASE(a_resumed_run_has_recorded_all_that_an_unbroken_one_has, test::scratch_folder) {
    const std::string whole = recorded({});
    for (const int batches : {2, 4, 7, 12}) {
        const auto checkpoints = folder / std::to_string(batches);
        BOOST_CHECK_THROW(recorded(checkpoints, batches), fuse);
        BOOST_TEST((recorded(checkpoints) == whole));
        BOOST_TEST((recorded(checkpoints) == whole));  // from finished fits
    }
}

BOOST_FIXTURE_TEST_CASE(a_saved_state_that_is_cut_short_is_refused, job) {
    recorder& record = learn.add_callback(recorder{});
    activation_stats& stats = learn.add_callback(activation_stats{});
    learn.fit(1, 0.01);
    const auto cut = [](const std::string& bytes) { return bytes.substr(0, bytes.size() - 1); };
    check_error([&] { record.load_state(cut(record.save_state())); }, {"damaged"});
    check_error([&] { stats.load_state(cut(stats.save_state())); }, {"damaged"});
    check_error([&] { stats.load_state(std::string(8, '\x7f')); }, {"damaged"});
}

BOOST_AUTO_TEST_SUITE_END()
