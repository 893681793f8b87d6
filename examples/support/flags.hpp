#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

/// The examples' command line, kept apart because CLI11 is slow to compile.
namespace example {

struct flags {
    int epochs = 0;  // 0 in an example that does not train
    int batch = 64;
    double rate = 0;
    std::uint64_t seed = 1;
    int threads = 0;
    std::string device = "cpu";
    int ranks = 0;  // 0: as many as were started
    std::filesystem::path data{};
    std::filesystem::path save{};
    std::filesystem::path checkpoints{};
    std::filesystem::path report{};  // an example that has one by default takes --seed and --threads too
    std::filesystem::path csv{};
    std::filesystem::path out = ".";
    bool writes_files = false;  // it takes --out
    bool reads_photos = false;  // --data is an image folder, and has no default

    int size = 0;  // above 0 in an example that fine-tunes, which also takes the rest
    std::filesystem::path weights{};
    bool is_imagenet = false;
    std::vector<std::filesystem::path> predict{};
};

/// Parses the command line, runs the job, and reports any error. Returns the exit status.
int run(int argc, char** argv, const char* about, flags defaults, void (*job)(const flags&));

}  // namespace example
