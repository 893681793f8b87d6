#pragma once

#include <csignal>
#include <filesystem>

namespace example {

/// While it lives, a first Ctrl-C or SIGTERM only asks the fit to pause; a second ends the program at once.
class interruption {
  public:
    /// Without a folder for checkpoints it makes one, which stays only if the fit is paused.
    explicit interruption(std::filesystem::path folder);
    interruption(const interruption&) = delete;
    interruption& operator=(const interruption&) = delete;
    ~interruption();

    [[nodiscard]] const std::filesystem::path& folder() const { return folder_; }
    static bool is_asked_for();

    /// Says how to go on, and lets the signal end the program.
    [[noreturn]] void end_program(const char* message) const;

  private:
    std::filesystem::path folder_;
    bool is_temporary_;
    struct sigaction before_[2]{};
};

}  // namespace example
