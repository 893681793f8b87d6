// An input is the checkpoint of a tiny program's first fit. The program runs on to its end, since what a checkpoint
// restores may do its harm only later.
#include <kiln/kiln.hpp>
#include <kiln/train/activation_stats.hpp>
#include <kiln/train/recorder.hpp>

#include "support.hpp"

using namespace kiln;

namespace {

using tiny = network<input<2>, linear<2>, batchnorm<>, linear<2>>;

constexpr int batches_in_first_fit = 6;

struct interruption {};

struct fuse {
    int batches_left;

    void after_batch(const fit_state& /*fit*/) {
        if (--batches_left == 0) throw interruption{};
    }
};

std::filesystem::path checkpoints() { return fuzz::folder() / "checkpoints"; }
std::filesystem::path first_checkpoint() { return checkpoints() / "fit-1.safetensors"; }

void clear_checkpoints() {
    std::filesystem::remove_all(checkpoints());
    std::filesystem::create_directory(checkpoints());
}

void run_program(double seconds_between_checkpoints, int interrupted_batch) {
    const samples<float> points{tiny::input_shape, {0, 1, 1, 0, 0.25, 1, 1, 0.5}, {0, 1, 0, 1}};
    const split data{points, points};
    model<tiny> net{seed{1}};
    learner learn{net, data, cross_entropy{}, {.batch = 2, .threads = 1}};
    learn.add_metric(accuracy{});
    const recorder& record = learn.add_callback(recorder{4});
    const activation_stats& stats = learn.add_callback(activation_stats{2});
    learn.add_callback(keep_best{});
    learn.add_callback(early_stopping{.patience = 2});
    learn.add_callback(fuse{interrupted_batch});
    learn.checkpoint_to(checkpoints(), seconds_between_checkpoints);
    learn.fit_one_cycle(batches_in_first_fit / 2, 0.1);
    learn.fit(1, 0.1);
    static_cast<void>(record.batches());
    for (const std::string_view layer : stats.layers()) static_cast<void>(stats.of(layer));
}

}  // namespace

/// Only this program can write checkpoints with its recipe, so it adds its own seeds to the corpus.
extern "C" int LLVMFuzzerInitialize(int* /*count*/, char*** /*arguments*/) {
    for (int batch = 2; batch <= batches_in_first_fit + 1; ++batch) {
        clear_checkpoints();
        try {
            run_program(0, batch);
        } catch (const interruption&) {
            test::offer_as_seed(test::read_file(first_checkpoint()));
        }
    }
    return 0;
}

void fuzz::read(const std::string& input) {
    clear_checkpoints();
    test::write_file(first_checkpoint(), input);
    attempt([] { run_program(300, -1); });
}
