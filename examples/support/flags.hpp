#pragma once

#include <cstdint>
#include <filesystem>

/// The examples' command line, kept apart because CLI11 is slow to compile.
namespace example {

struct flags {
    int epochs = 0;  // 0 in an example that does not train: it takes --out instead of the training flags
    int batch = 64;
    double rate = 0;
    std::uint64_t seed = 1;
    int threads = 0;
    std::filesystem::path data{};
    std::filesystem::path save{};
    std::filesystem::path out = ".";
};

/// Parses the command line, runs the job, and reports any error. Returns the exit status.
int run(int argc, char** argv, const char* about, flags defaults, void (*job)(const flags&));

}  // namespace example
