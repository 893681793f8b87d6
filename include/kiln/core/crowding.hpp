#pragma once

#include <algorithm>

namespace kiln::detail {

/// Decides how many threads to wake. Two that share a core only wait for each other, so where threads have mostly
/// waited it wakes half as many, and after a while tries them all again.
class crowding {
  public:
    [[nodiscard]] int threads(int wanted) const { return std::max(wanted >> halvings_, 1); }

    /// A region took `seconds`, in which its threads together worked for `worked`.
    void record(int threads, double seconds, double worked) {
        if (halvings_ > 0) reduced_for_ += seconds;
        if (reduced_for_ > retry_seconds) *this = {};
        if (threads == 1) return;
        watched_ += seconds;
        shortfall_ += (seconds * std::max(threads / 4.0, 1.0)) - worked;
        if (watched_ < window_seconds) return;
        if (shortfall_ > 0) ++halvings_;
        watched_ = shortfall_ = 0;
    }

  private:
    static constexpr double window_seconds = 0.02;  // several of the scheduler's time slices
    static constexpr double retry_seconds = 0.3;

    int halvings_ = 0;
    double reduced_for_ = 0;
    double watched_ = 0;
    double shortfall_ = 0;  // against the work of one thread, or of a quarter of many
};

}  // namespace kiln::detail
