#pragma once

#include <csignal>
#include <filesystem>
#include <string>

namespace example {

/// While it lives, a first Ctrl-C or SIGTERM only asks the fit to pause, and takes effect when this is destroyed. A
/// second ends the program at once.
class interruption {
  public:
    /// Without a folder for checkpoints it makes one, which goes again unless it is kept.
    explicit interruption(std::filesystem::path folder);
    interruption(const interruption&) = delete;
    interruption& operator=(const interruption&) = delete;
    ~interruption();

    [[nodiscard]] const std::filesystem::path& folder() const { return folder_; }
    static bool is_asked_for();

    /// Keeps the folder, and says on stderr how to go on from it.
    void keep(const std::string& occasion);

  private:
    std::filesystem::path folder_;
    bool is_temporary_;
    struct sigaction before_[2]{};
};

}  // namespace example
