#pragma once

#include <chrono>
#include <span>

namespace kiln::detail {

/// Adds its own lifetime to seconds[pass]. With no `seconds` it does not read the clock.
class pass_clock {
  public:
    pass_clock(std::span<double> seconds, int pass) : total_(seconds.empty() ? nullptr : seconds.data() + pass) {
        if (total_ != nullptr) start_ = std::chrono::steady_clock::now();
    }
    pass_clock(const pass_clock&) = delete;
    pass_clock& operator=(const pass_clock&) = delete;
    ~pass_clock() {
        if (total_ != nullptr)
            *total_ += std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
    }

  private:
    double* total_;
    std::chrono::steady_clock::time_point start_;
};

}  // namespace kiln::detail
