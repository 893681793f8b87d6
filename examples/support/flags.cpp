#include "flags.hpp"

#include <cstdio>
#include <exception>
#include <limits>
#include <string>

#include <fmt/format.h>
#include <unistd.h>
#include <CLI/CLI.hpp>

namespace example {
namespace {

constexpr const char* fashion_mnist = "/usr/share/datasets/fashion-mnist";

/// So that a wrong path is found before training, not after it.
std::string why_not_writable(const std::string& file) {
    if (std::filesystem::is_directory(file)) return file + " is a folder";
    const auto folder = std::filesystem::absolute(file).parent_path();
    const bool is_writable = std::filesystem::is_directory(folder) && access(folder.c_str(), W_OK) == 0;
    return is_writable ? "" : "cannot write in the folder " + folder.string();
}

}  // namespace

int run(int argc, char** argv, const char* about, flags defaults, void (*job)(const flags&)) {
    flags& chosen = defaults;
    try {
        CLI::App app{about};
        const CLI::Range at_least_one{1, std::numeric_limits<int>::max(), "AT LEAST 1"};
        app.add_option("--data", chosen.data,
                       chosen.reads_photos ? "A folder of images, with a folder for each class"
                                           : "A folder of IDX files, as MNIST's (default: Fashion-MNIST)")
            ->required(chosen.reads_photos);
        if (chosen.writes_files) app.add_option("--out", chosen.out, "The folder to write into")->capture_default_str();
        if (chosen.size > 0) {
            app.add_option("--size", chosen.size, "The side of the network's input, in pixels")
                ->check(CLI::Range{1, 4096})
                ->capture_default_str();
            app.add_option("--weights", chosen.weights,
                           "A ResNet-18's safetensors file: kiln's, timm's with its config.json beside it, or with "
                           "--imagenet torchvision's (default: "
                           "timm/resnet18.a1_in1k)")
                ->check(CLI::ExistingFile);
            app.add_flag("--imagenet", chosen.is_imagenet,
                         "The weights take ImageNet's normalisation, as torchvision's do");
            app.add_option("--predict", chosen.predict, "Images to classify afterwards")->check(CLI::ExistingFile);
        }
        if (chosen.epochs > 0) {
            app.add_option("--epochs", chosen.epochs, "Passes over the data")
                ->check(at_least_one)
                ->capture_default_str();
            app.add_option("--batch", chosen.batch, "Samples in a step")->check(at_least_one)->capture_default_str();
            app.add_option("--rate", chosen.rate, "The peak learning rate")->capture_default_str();
            app.add_option("--device", chosen.device, "Where to train")
                ->check(CLI::IsMember({"cpu", "cuda"}))
                ->capture_default_str();
            app.add_option("--ranks", chosen.ranks, "Processes to share each batch, on MPI")->check(at_least_one);
            app.add_option("--save", chosen.save, "A safetensors file to save the model in")->check(why_not_writable);
            app.add_option("--checkpoints", chosen.checkpoints,
                           "A folder for checkpoints; the same command then resumes (default: one that Ctrl-C keeps)");
        }
        if (chosen.epochs > 0 || !chosen.report.empty()) {
            app.add_option("--seed", chosen.seed, "Decides initial weights and shuffling")->capture_default_str();
            app.add_option("--threads", chosen.threads, "Threads to use (default: all cores)");
            app.add_option("--report", chosen.report, "An HTML file for findings and plots; it needs gnuplot")
                ->capture_default_str();
            app.add_option("--csv", chosen.csv, "A folder for the report's numbers");
        }
        CLI11_PARSE(app, argc, argv);
        if (app.count("--data") == 0) {
            chosen.data = fashion_mnist;
            fmt::print("No --data given: using Fashion-MNIST from Debian's dataset-fashion-mnist, in {}\n",
                       fashion_mnist);
        }
        job(chosen);
        return 0;
    } catch (const std::exception& failure) {
        std::fflush(stdout);
        std::fprintf(stderr, "error: %s\n", failure.what());
        return 1;
    }
}

}  // namespace example
