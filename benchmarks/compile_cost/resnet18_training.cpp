#include <kiln/kiln.hpp>
#include <kiln/zoo.hpp>

// NOLINTNEXTLINE(misc-use-internal-linkage): it must be compiled though nothing calls it
void train(const kiln::split<kiln::samples<>>& data) {
    kiln::model<kiln::zoo::resnet18<>> net;
    kiln::learner{net, data, kiln::cross_entropy{}}.fit_one_cycle(1, 1e-3);
    kiln::save(net, "resnet18.safetensors");
}
