#include <csignal>
#include <thread>

#include <sys/wait.h>

#include <kiln/kiln.hpp>

#include "support/checks.hpp"
#include "support/files.hpp"
#include "support/fixture.hpp"

using namespace kiln;
using test::check_error;
namespace fs = std::filesystem;

namespace {

using small = network<input<1, 5, 5>, conv<3>, batchnorm<>, relu, dropout<0.2>, flatten, linear<2>>;

samples<float> noise(int count, int seed) {
    return {small::input_shape, test::random_floats(count * small::input_shape.size(), seed, 0, 1),
            test::random_labels(count, 2, seed + 1)};
}

struct interruption {};

/// Counts batches over all fits, and throws at one of them.
struct fuse {
    int batches_left;

    void after_batch(const fit_state& /*fit*/) {
        if (--batches_left == 0) throw interruption{};
    }
};

struct job : test::scratch_folder {
    split<samples<float>> data{noise(24, 1), noise(10, 3)};
    learner_options options{
        .batch = 8, .threads = 1, .log = nullptr, .augment = {.flip_horizontal = true, .rotation = 5}};
    cross_entropy loss;
    adam method;
    double rate = 0.3;
    model<small> start{seed{1}};

    /// Three fits of 3 batches an epoch. Returns the model after the second and the third, and every figure.
    [[nodiscard]] std::string run(const fs::path& checkpoints, int batches = -1) const {
        model<small> net = start;
        learner learn{net, data, loss, method, options};
        learn.add_metric(accuracy{});
        learn.add_callback(keep_best{});
        learn.add_callback(fuse{batches});
        if (!checkpoints.empty()) learn.checkpoint_to(checkpoints, 0);
        auto history = learn.fine_tune(3, {.rate = rate});
        std::string all = net.state().snapshot();
        for (const epoch_result& row : learn.fit(2, 0.01)) history.push_back(row);
        for (const epoch_result& row : history)
            all += fmt::format("{} {} {} {};", row.epoch, row.train_loss, row.valid_loss, row.metrics.at(0));
        return all + net.state().snapshot();
    }
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(checkpoints_and_callbacks, job)

BOOST_AUTO_TEST_CASE(a_run_stopped_at_any_batch_resumes_to_the_same_bits) {
    const std::string whole = run({});
    for (int batches = 1; batches <= 18; ++batches) {
        const fs::path own = folder / std::to_string(batches);
        BOOST_CHECK_THROW(static_cast<void>(run(own, batches)), interruption);
        // Only the batch that was lost, and those after it, are left to do.
        BOOST_CHECK_MESSAGE(run(own, 18 - batches + 2) == whole, "stopped at batch " << batches);
    }
    BOOST_CHECK(run(folder / "1", 1) == whole);
    BOOST_CHECK(whole.ends_with(load<small>(folder / "1/fit-3.safetensors").state().snapshot()));
}

// The file is of this job, stopped at its third batch. It must always open: never write it again.
BOOST_AUTO_TEST_CASE(a_checkpoint_of_format_1_resumes) {
    fs::create_directory(folder / "old");
    fs::copy_file(KILN_TESTS "/train/checkpoint_format_1.safetensors", folder / "old/fit-1.safetensors");
    static_cast<void>(run(folder / "old", 17));  // which throws if the first two batches are done again
    static_cast<void>(run(folder / "new"));
    const auto result = [&](const char* file) { return test::all_values(load<small>(folder / file).state()); };
    BOOST_TEST(test::relative_error(result("old/fit-3.safetensors"), result("new/fit-3.safetensors")) < 1e-3);
}

BOOST_AUTO_TEST_CASE(a_run_killed_again_and_again_resumes_to_the_same_bits) {
    int kills = 0;
    for (int status = SIGKILL, wait = 100; status != 0; wait += 150) {
        const pid_t child = fork();
        if (child == 0) _exit(run(folder).empty() ? 1 : 0);
        std::this_thread::sleep_for(std::chrono::microseconds{wait});
        kill(child, SIGKILL);
        waitpid(child, &status, 0);
        BOOST_REQUIRE(status == 0 || WTERMSIG(status) == SIGKILL);
        kills += static_cast<int>(status != 0);
    }
    BOOST_TEST_MESSAGE(kills << " kills");
    test::write_file(folder / "fit-2.safetensors.77-0.tmp", "half a checkpoint");
    test::write_file(folder / "notes.tmp", "not kiln's");
    BOOST_CHECK(run(folder, 1) == run({}));
    BOOST_TEST(std::distance(fs::directory_iterator(folder), {}) == 4);
    BOOST_TEST(exists(folder / "notes.tmp"));
}

BOOST_AUTO_TEST_CASE(a_run_paused_after_any_batch_or_epoch_resumes_to_the_same_bits) {
    const auto fit = [&](const fs::path& checkpoints, int asked_for_pause) {
        model<small> net = start;
        learner learn{net, data, loss, method, options};
        check_error([&] { learn.pause_when([] { return true; }); }, {"call checkpoint_to first"});
        learn.checkpoint_to(checkpoints);
        learn.pause_when([&] { return --asked_for_pause == 0; });
        learn.fit_one_cycle(2, rate);
        return net.state().snapshot();
    };
    const std::string whole = fit(folder / "whole", -1);
    for (int asked = 1; asked <= 8; ++asked) {  // after each of three batches and the epoch, twice
        const fs::path own = folder / std::to_string(asked);
        BOOST_CHECK_THROW(fit(own, asked), fit_paused);
        BOOST_CHECK(fit(own, 8 - asked + 1) == whole);  // it would pause if it did anything again
    }
}

BOOST_AUTO_TEST_CASE(another_runs_checkpoint_is_refused_and_left_alone) {
    static_cast<void>(run(folder));
    const std::string before = test::read_file(folder / "fit-1.safetensors");
    const auto refuses = [&](auto& setting, const auto& other, const char* cause) {
        const auto usual = std::exchange(setting, other);
        check_error([&] { return run(folder); }, {"fit-1.safetensors is from another run", cause});
        setting = usual;
    };
    refuses(rate, 0.2, "rates");
    refuses(options.batch, 6, "batch 6");
    refuses(options.augment.shift, 1, "augmentation");
    refuses(data.train, noise(24, 7), "data");
    refuses(loss.label_smoothing, 0.1, "loss");
    refuses(method.eps, 1e-8, "optimiser");
    refuses(start.parameter<"0.bias">()[0], 0.0F, "starting weights");
    BOOST_TEST(test::read_file(folder / "fit-1.safetensors") == before);
    test::write_file(folder / "fit-1.safetensors", before.substr(0, before.size() - 1));
    check_error([&] { return run(folder); }, {"cut off"});
    check_error([&] { return run(folder / "fit-1.safetensors"); }, {"cannot write checkpoints"});
}

BOOST_AUTO_TEST_CASE(a_files_count_of_batches_does_not_overflow) {
    constexpr std::int64_t largest = std::numeric_limits<std::int64_t>::max();
    start.state().batches_tracked(1) = largest - 1;
    static_cast<void>(run(folder));
    BOOST_TEST(load<small>(folder / "fit-3.safetensors").state().batches_tracked(1) == largest);
}

BOOST_AUTO_TEST_CASE(other_dropout_or_patience_is_another_run) {
    const auto fit = [&](auto net, int patience) {
        learner learn{net, data, loss, method, options};
        learn.add_callback(early_stopping{.patience = patience});
        learn.checkpoint_to(folder);
        learn.fit(1, 0.1);
    };
    fit(start, 1);
    check_error([&] { fit(start, 9); }, {"another run", "early_stopping"});
    using wetter = network<input<1, 5, 5>, conv<3>, batchnorm<>, relu, dropout<0.9>, flatten, linear<2>>;
    check_error([&] { fit(model<wetter>{seed{1}}, 1); }, {"another run", "p=0.9"});
}

BOOST_AUTO_TEST_CASE(what_a_callback_unfroze_stays_unfrozen) {
    struct thaw {
        std::function<void()> unfreeze;
        void after_epoch(const fit_state& fit) const {
            if (fit.history.size() == 1) unfreeze();
        }
    };
    const auto fit = [&](const char* name, int batches) {
        model<small> net = start;
        learner learn{net, data, loss, method, options};
        learn.add_callback(thaw{[&] { learn.unfreeze(); }});
        learn.add_callback(fuse{batches});
        learn.checkpoint_to(folder / name, 0);
        learn.freeze();
        learn.fit(3, 0.1);
        return net.state().snapshot();
    };
    BOOST_CHECK_THROW(fit("stopped", 8), interruption);
    BOOST_CHECK(fit("stopped", -1) == fit("whole", -1));
}

BOOST_AUTO_TEST_CASE(early_stopping_and_keeping_the_best) {
    learner learn{start, data, loss, method, options};
    learn.add_callback(early_stopping{.patience = 3});
    learn.add_callback(keep_best{"valid_loss", folder / "best"});
    const auto history = learn.fit(200, 0.05);
    const epoch_result best = std::ranges::min(history, {}, &epoch_result::valid_loss);
    BOOST_TEST(std::ssize(history) == best.epoch + 3);
    BOOST_TEST(learn.validate().valid_loss == best.valid_loss);
    BOOST_CHECK(load<small>(folder / "best").state().snapshot() == start.state().snapshot());
    const std::string saved = test::read_file(folder / "best");
    BOOST_TEST(learn.fit(1, 5).back().valid_loss > best.valid_loss);
    BOOST_CHECK(test::read_file(folder / "best") == saved);
    learn.add_callback(early_stopping{.monitor = "acuracy"});
    check_error([&] { learn.fit(1, 0.1); }, {"no figure \"acuracy\""});
}

BOOST_AUTO_TEST_CASE(frozen_layers_stay_but_for_batchnorm) {
    const model<small> before = start;
    learner learn{start, data, loss, method, options};
    learn.freeze();
    learn.fit(1, 0.1);
    BOOST_TEST(std::ranges::equal(start.parameter<"0.weight">(), before.parameter<"0.weight">()));
    BOOST_TEST(std::ranges::equal(start.parameter<"0.bias">(), before.parameter<"0.bias">()));
    BOOST_TEST(!std::ranges::equal(start.parameter<"1.weight">(), before.parameter<"1.weight">()));
    learn.unfreeze();
    const model<small> tuned = start;
    learn.fit(1, {0.1, 0.0});
    BOOST_TEST(!std::ranges::equal(start.parameter<"0.weight">(), tuned.parameter<"0.weight">()));
    BOOST_TEST(std::ranges::equal(start.parameter<"5.weight">(), tuned.parameter<"5.weight">()));
}

BOOST_AUTO_TEST_CASE(a_model_keeps_the_meaning_of_its_outputs) {
    start.set_classes({{"cat", "dog"}});
    data.train.set_class_names({"dog", "cat"});
    check_error([&] { return run({}); }, {R"(class 0 is "cat" in the model, but "dog")"});
}

BOOST_AUTO_TEST_SUITE_END()
