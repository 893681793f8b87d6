// A network's classes and input are part of its type, so examples/run asks this program for them before it builds
// `finetune`.
#include <kiln/images/folders.hpp>

#include "support/finetune.hpp"

int main(int argc, char** argv) {
    return example::run_finetune(argc, argv, [](const example::flags& chosen) {
        const std::size_t classes = kiln::list_image_folder(chosen.data).class_names.size();
        if (classes < 2) throw kiln::error(chosen.data.string() + " has only one class");
        fmt::print("{},{}\n", classes, chosen.size);
    });
}
