// Turns an ONNX file into a header that declares its network, and a weight file.
#include <cstdio>
#include <exception>
#include <string>
#include <vector>

#include <fmt/format.h>
#include <CLI/CLI.hpp>

#include <kiln/io/onnx.hpp>

int main(int argc, char** argv) {
    try {
        std::string model;
        std::string folder;
        std::string name;
        std::vector<float> mean{0};
        std::vector<float> deviation{1};
        CLI::App app{"Writes NAME.hpp, which declares the type NAME, and NAME.safetensors from an ONNX file."};
        app.add_option("model", model, "The ONNX file")->required();
        app.add_option("--out", folder, "The folder to write into")->required();
        app.add_option("--name", name, "The network's name in C++")->required();
        app.add_option("--mean", mean, "Subtracted from the input: one number, or one for each channel (default: 0)")
            ->delimiter(',');
        app.add_option("--std", deviation, "Divides the input after that, likewise (default: 1)")->delimiter(',');
        CLI11_PARSE(app, argc, argv);
        if (mean.size() == 1) mean = std::vector(deviation.size(), mean[0]);
        if (deviation.size() == 1) deviation = std::vector(mean.size(), deviation[0]);

        const kiln::imported_files made = kiln::import_onnx(model, folder, name, {mean, deviation});
        fmt::print("{}\n{}\n", made.header.string(), made.weights.string());
        return 0;
    } catch (const std::exception& failure) {
        std::fprintf(stderr, "error: %s\n", failure.what());
        return 1;
    }
}
