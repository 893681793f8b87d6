// lost_rank FOLDER [kill | return]: two epochs of five batches, in whose eighth batch the last rank may be lost.
#include <csignal>
#include <string>

#include <kiln/mpi.hpp>

using namespace kiln;

namespace {

struct mishap {
    std::string kind;

    void after_batch(const fit_state& fit) const {
        if (fit.is_first_rank) fmt::print("batch {}\n", fit.batches_done);
        if (kind == "kill" && fit.batches_done == 8) std::raise(SIGKILL);
    }
};

}  // namespace

int main(int argc, char** argv) try {
    using net_type = network<input<4>, linear<3>, batchnorm<>>;
    std::vector<float> values(160);
    std::vector<int> labels(40);
    for (int i = 0; float& value : values) value = static_cast<float>(i++ % 7);
    for (int i = 0; int& label : labels) label = i++ % 3;
    const samples<float> set{net_type::input_shape, values, labels};
    const split<samples<float>> data{set, set};

    const std::filesystem::path folder = argv[1];
    const std::string kind = argc > 2 && on_mpi::rank() == on_mpi::ranks() - 1 ? argv[2] : "";
    model<net_type> net{seed{1}};
    learner learn{net, data, cross_entropy{}, on_mpi{}, {.batch = 8}};
    learn.add_callback(mishap{kind});
    learn.checkpoint_to(folder);
    if (kind == "return") return 0;
    learn.fit_one_cycle(2, 0.1);
    if (on_mpi::rank() == 0) save(net, folder / "result");
} catch (const std::exception& cause) {
    std::fprintf(stderr, "error: %s\n", cause.what());
    return 1;
}
