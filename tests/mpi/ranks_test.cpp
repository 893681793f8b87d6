// Every rank runs every case, and compares with a learner or trainer of its own that has the whole batch.
#include <kiln/mpi.hpp>
#include <kiln/train/activation_stats.hpp>

#include "support/checks.hpp"
#include "support/files.hpp"

using namespace kiln;
using test::check_error;
using test::relative_error;

namespace {

/// It starts with a batchnorm, whose input needs no gradient.
using smooth = network<input<2, 6, 6>, batchnorm<>, conv<4, pad<1>, no_bias>, batchnorm<>, silu, dropout<0.25>,
                       avg_pool<2>, flatten, linear<3>>;

samples<float> noise(int count, int seed) {
    return {smooth::input_shape, test::random_floats(count * smooth::input_shape.size(), seed, 0, 1),
            test::random_labels(count, 3, seed + 1)};
}

std::span<const float> numbers_of(const model<smooth>& net) {
    return {net.state().numbers().read().values.data(), static_cast<std::size_t>(net.state().size())};
}

bool is_last_rank() { return on_mpi::rank() == on_mpi::ranks() - 1; }

void check_same_on_all_ranks(const model<smooth>& net) {
    std::string first = net.state().snapshot();
    on_mpi::group().take_from_first(first);
    BOOST_CHECK(first == net.state().snapshot());
}

struct after_each_batch {
    std::function<void(fit_state&)> call;

    void after_batch(fit_state& fit) const { call(fit); }
};

/// Ten steps of 37 samples, which no number of ranks or lanes divides. Each rank has a folder of its own.
struct job : test::scratch_folder {
    split<samples<float>> data{noise(190, 1), noise(23, 3)};
    cross_entropy loss{.class_weights = {1, 2, 0.5}};  // so that the ranks' shares differ in weight
    learner_options options{
        .batch = 37, .threads = 1, .log = nullptr, .augment = {.flip_horizontal = true, .shift = 1}};
    model<smooth> net{seed{1}};

    auto on_ranks() { return learner{net, data, loss, on_mpi{}, options}; }
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(ranks, job)

BOOST_AUTO_TEST_CASE(ten_steps_match_one_process) {
    for (const int threads : {1, 2}) {
        options.threads = threads;
        model<smooth> single = net = model<smooth>{seed{threads}};
        learner alone{single, data, loss, options};
        learner shared = on_ranks();
        alone.add_metric(accuracy{});
        shared.add_metric(accuracy{});
        const activation_stats& expected_stats = alone.add_callback(activation_stats{});
        const activation_stats& stats = shared.add_callback(activation_stats{});
        const epoch_result expected = alone.fit_one_cycle(2, 0.02).back();
        const epoch_result last = shared.fit_one_cycle(2, 0.02).back();

        const double miss = relative_error(numbers_of(net), numbers_of(single));
        BOOST_TEST_MESSAGE("relative error " << miss);
        BOOST_TEST(miss < 1e-6);
        BOOST_TEST(relative_error(numbers_of(net), numbers_of(model<smooth>{seed{threads}})) > 0.1);
        check_same_on_all_ranks(net);
        BOOST_CHECK_CLOSE(last.train_loss, expected.train_loss, 1e-4);
        BOOST_CHECK_CLOSE(last.valid_loss, expected.valid_loss, 1e-4);
        BOOST_TEST(last.accuracy == expected.accuracy);
        BOOST_TEST(last.metrics == expected.metrics);
        BOOST_CHECK_CLOSE(stats.of("1").back().deviation, expected_stats.of("1").back().deviation, 1e-3);
        BOOST_TEST(stats.of("0").front().histogram == expected_stats.of("0").front().histogram);
    }
}

BOOST_AUTO_TEST_CASE(a_trainer_takes_uneven_parts_and_the_first_ranks_weights) {
    const auto samples_before = [](int rank) { return static_cast<std::size_t>(rank) * rank; };  // parts of 1, 3, 5...
    const std::size_t count = samples_before(on_mpi::ranks());
    const std::size_t first = samples_before(on_mpi::rank());
    const std::size_t own = samples_before(on_mpi::rank() + 1) - first;
    const std::vector<float> images = test::random_floats(static_cast<int>(count) * smooth::input_shape.size(), 1);
    const std::vector<int> labels = test::random_labels(static_cast<int>(count), 3, 2);
    model<smooth> single = net;
    if (on_mpi::rank() > 0) net.parameter<"1.weight">()[0] = 9;
    single.set_normalisation({0.5, 2});
    if (on_mpi::rank() == 0) net.set_normalisation({0.5, 2});
    trainer alone{single, loss};
    trainer shared{net, loss, on_mpi{}};

    const std::span<const float> own_images = std::span(images).subspan(first * 72, own * 72);
    BOOST_CHECK_CLOSE(shared(own_images, std::span(labels).subspan(first, own), 0.01), alone(images, labels, 0.01),
                      1e-4);
    BOOST_TEST(relative_error(shared.gradient<"0.weight">(), alone.gradient<"0.weight">()) < 1e-4);
    BOOST_TEST(relative_error(shared.gradient<"1.weight">(), alone.gradient<"1.weight">()) < 1e-5);
    BOOST_TEST(relative_error(shared.gradient<"2.bias">(), alone.gradient<"2.bias">()) < 1e-5);

    BOOST_CHECK(net.input_normalisation() == single.input_normalisation());

    // What is wrong on one rank stops the step on all.
    const std::string before = net.state().snapshot();
    std::vector<float> spoilt(own_images.begin(), own_images.end());
    if (is_last_rank()) spoilt[0] = std::numeric_limits<float>::quiet_NaN();
    BOOST_CHECK_THROW(shared(spoilt, std::span(labels).subspan(first, own), 0.01), divergence);
    check_error([&] { shared(own_images, std::vector<int>(own, is_last_rank() ? 7 : 0), 0.01); }, {"the label is 7"});
    BOOST_CHECK(net.state().snapshot() == before);
}

BOOST_AUTO_TEST_CASE(ranks_whose_threads_share_each_pass_meet_those_that_have_one) {
    using wide = network<input<48, 24, 24>, conv<48, kernel<4>, no_bias>, batchnorm<>, adaptive_avg_pool<1>>;
    const std::vector<float> images = test::random_floats(on_mpi::ranks() * wide::input_shape.size(), 1);
    const std::vector<float> targets = test::random_floats(std::int64_t{on_mpi::ranks()} * 48, 2);
    model<wide> single{seed{1}};
    model<wide> spread = single;
    trainer alone{single, mean_squared_error{}};
    trainer shared{spread, mean_squared_error{}, on_mpi{}, {.threads = 2 - (on_mpi::rank() % 2)}};
    const auto own = [](const std::vector<float>& all) { return on_mpi::group().own_share(std::span(all)); };
    BOOST_CHECK_CLOSE(shared(own(images), own(targets), 0.01), alone(images, targets, 0.01), 1e-4);
    BOOST_TEST(relative_error(spread.parameter<"1.running_var">(), single.parameter<"1.running_var">()) < 1e-6);
    BOOST_TEST(relative_error(shared.gradient<"1.bias">(), alone.gradient<"1.bias">()) < 1e-5);
}

BOOST_AUTO_TEST_CASE(the_rate_finder_agrees_with_one_process) {
    model<smooth> single = net;
    const rate_range range{1e-4, 0.1, 20};
    BOOST_TEST(relative_error(on_ranks().lr_find(range).losses,
                              learner(single, data, loss, options).lr_find(range).losses) < 1e-5);
}

BOOST_AUTO_TEST_CASE(only_the_first_rank_prints_and_writes) {
    const detail::file_handle log{std::fopen((folder / "log").c_str(), "w")};
    options.log = log.get();
    const auto usual_folder = std::filesystem::current_path();
    current_path(folder);  // as if each had a disk of its own
    learner learn = on_ranks();
    learn.add_callback(keep_best{"valid_loss", "best"});
    learn.checkpoint_to(folder / "kept");
    learn.fit(1, 0.01);
    current_path(usual_folder);
    BOOST_TEST(test::read_file(folder / "log").empty() == (on_mpi::rank() > 0));
    BOOST_TEST(exists(folder / "kept") == (on_mpi::rank() == 0));
    BOOST_TEST(exists(folder / "best") == (on_mpi::rank() == 0));
}

BOOST_AUTO_TEST_CASE(one_rank_pauses_all_and_they_resume_from_the_firsts_checkpoint) {
    const auto fit = [&](const char* name, int pause_at) {
        net = model<smooth>{seed{1}};
        learner learn = on_ranks();
        int batches = 0;
        learn.add_callback(after_each_batch{[&](fit_state& /*fit*/) { ++batches; }});
        learn.checkpoint_to(folder / name);
        learn.pause_when([&] { return is_last_rank() && batches == pause_at; });
        learn.fit_one_cycle(2, 0.02);
        return batches;
    };
    BOOST_TEST(fit("whole", -1) == 10);
    const std::string whole = net.state().snapshot();
    BOOST_CHECK_THROW(fit("paused", 7), fit_paused);
    BOOST_TEST(fit("paused", -1) == 3);
    BOOST_CHECK(net.state().snapshot() == whole);
}

BOOST_AUTO_TEST_CASE(one_ranks_callback_stops_or_fails_all) {
    learner learn = on_ranks();
    after_each_batch& watch = learn.add_callback(after_each_batch{[](fit_state& fit) {
        if (is_last_rank()) fit.stop();
    }});
    BOOST_TEST(learn.fit(1, 0.01).empty());
    watch.call = [](fit_state& /*fit*/) {
        if (is_last_rank()) throw error("no more");
    };
    check_error([&] { learn.fit(1, 0.01); },
                {is_last_rank() ? "no more" : fmt::format("rank {}: no more", on_mpi::ranks() - 1)});
    check_same_on_all_ranks(net);
}

BOOST_AUTO_TEST_CASE(ranks_that_differ_are_refused,
                     *boost::unit_test::precondition([](auto) { return on_mpi::ranks() > 1; })) {
    learner learn = on_ranks();
    check_error([&] { learn.fit(is_last_rank() ? 2 : 1, 0.01); }, {"must train alike", "epochs 1", "epochs 2"});
    check_error([&] { is_last_rank() ? void(learn.validate()) : void(learn.fit(1, 0.01)); },
                {"is validating", "the same calls"});
    check_error([&] { learn.lr_find({.first = is_last_rank() ? 1e-3 : 1e-4}); },
                {"the rates 0.001", "the rates 0.0001"});
    if (is_last_rank()) learn.add_metric(accuracy{});
    check_error([&] { learn.validate(); }, {"with 0 added metrics", "with 1 added metrics"});
    if (is_last_rank()) data.train = noise(190, 5);
    check_error([&] { on_ranks(); }, {"must train alike", "data "});
    options.batch = 1;
    check_error([&] { on_ranks(); }, {"less than a sample for each"});
}

BOOST_AUTO_TEST_SUITE_END()
