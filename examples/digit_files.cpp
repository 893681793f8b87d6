// The digit classifier, trained on a folder of image files.
#include <chrono>

#include <kiln/images.hpp>
#include <kiln/zoo.hpp>

#include "support/train.hpp"

using namespace kiln;

namespace {

void train_on_files(const example::flags& chosen) {
    using digits = zoo::digits<>;
    const auto start = std::chrono::steady_clock::now();
    const auto data = load_image_folder(chosen.data, digits::input_shape, {.threads = chosen.threads});
    fmt::print("Read {} images in {:.2f} s\n", data.train.size() + data.valid.size(),
               std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
    fmt::print("Accuracy: {:.2f}%\n", 100 * example::train<digits>(data, cross_entropy{}, chosen).accuracy);
}

}  // namespace

int main(int argc, char** argv) {
    return example::run(argc, argv, "Trains the digit classifier on image files of ten classes.",
                        {.epochs = 5, .batch = 512, .rate = 0.1, .reads_photos = true}, train_on_files);
}
