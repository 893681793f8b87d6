#include "interruption.hpp"

#include <atomic>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <system_error>
#include <utility>

namespace example {
namespace {

constexpr int signals[]{SIGINT, SIGTERM};
std::atomic<int> caught = 0;

}  // namespace

interruption::interruption(std::filesystem::path folder) : folder_(std::move(folder)), is_temporary_(folder_.empty()) {
    if (is_temporary_) {
        std::string name = std::filesystem::temp_directory_path() / "kiln-checkpoints-XXXXXX";
        if (mkdtemp(name.data()) == nullptr)
            throw std::system_error(errno, std::generic_category(),
                                    "cannot make " + name + "; name a folder with --checkpoints");
        folder_ = name;
    }
    struct sigaction note{};
    note.sa_handler = [](int number) {
        caught = number;
        std::signal(SIGPIPE, SIG_IGN);  // Ctrl-C also ends whatever the output is piped into
    };
    note.sa_flags = static_cast<int>(SA_RESETHAND | SA_RESTART);
    for (int i = 0; i < 2; ++i) sigaction(signals[i], &note, &before_[i]);
}

interruption::~interruption() {
    for (int i = 0; i < 2; ++i) sigaction(signals[i], &before_[i], nullptr);
    std::error_code ignored;
    if (is_temporary_) std::filesystem::remove_all(folder_, ignored);
    std::fflush(stdout);
    if (is_asked_for()) std::raise(caught);
}

bool interruption::is_asked_for() { return caught != 0; }

void interruption::keep(const std::string& occasion) {
    const std::string how = std::exchange(is_temporary_, false) ? "with --checkpoints " + folder_.string() : "again";
    std::fprintf(stderr, "%s. To go on, run the same command %s\n", occasion.c_str(), how.c_str());
}

}  // namespace example
