// An input is each of the six files of CIFAR-10.
#include <kiln/data/cifar.hpp>

#include "support.hpp"

void fuzz::read(const std::string& input) {
    for (int batch = 1; batch <= 5; ++batch) file_of(fmt::format("data_batch_{}.bin", batch), input);
    file_of("test_batch.bin", input);
    attempt([] { kiln::load_cifar10(folder()); });
}
