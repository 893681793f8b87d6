#pragma once

#include <cstdio>
#include <optional>
#include <string>
#include <utility>

#include <fmt/format.h>
#include <unistd.h>

#include <kiln/core/arithmetic.hpp>

namespace kiln::detail {

/// A bar that redraws one line of a terminal and erases it at the end. It writes nothing to a file or a pipe.
class progress_bar {
  public:
    progress_bar(std::FILE* stream, std::string label, index total)
        : terminal_(stream != nullptr && isatty(fileno(stream)) != 0 ? stream : nullptr),
          label_(std::move(label)),
          total_(total) {}
    progress_bar(const progress_bar&) = delete;
    progress_bar& operator=(const progress_bar&) = delete;
    ~progress_bar() {
        if (terminal_ == nullptr) return;
        std::fputs("\r\x1b[K", terminal_);
        std::fflush(terminal_);
    }

    void show(index done, std::optional<double> loss = {}) {
        const index percent = 100 * done / total_;
        if (terminal_ == nullptr || percent == shown_) return;
        shown_ = percent;
        const index filled = width * done / total_;
        fmt::print(terminal_, "\r{} [{:#<{}}{:.<{}}] {:3}%{}\x1b[K", label_, "", filled, "", width - filled, percent,
                   loss ? fmt::format("  loss {:.4f}", *loss) : "");
        std::fflush(terminal_);
    }

  private:
    static constexpr index width = 30;

    std::FILE* terminal_;
    std::string label_;
    index total_;
    index shown_ = -1;
};

}  // namespace kiln::detail
