#pragma once

#include <span>
#include <string>
#include <string_view>

#include <kiln/core/arithmetic.hpp>
#include <kiln/core/executor.hpp>
#include <kiln/core/function_ref.hpp>

namespace kiln::detail {

/// The processes that train one model, each on its share of every batch. This class is one process alone.
///
/// All ranks make the same calls in the same order. Only `together` notices if they do not, so one comes before any run
/// of the others, with nothing between them that can throw.
class rank_group {
  public:
    constexpr rank_group() = default;
    rank_group(const rank_group&) = delete;
    rank_group& operator=(const rank_group&) = delete;

    /// This rank, of how many.
    [[nodiscard]] share place() const { return place_; }
    [[nodiscard]] bool is_first() const { return place_.part == 0; }
    [[nodiscard]] bool is_alone() const { return place_.parts == 1; }
    template <class T>
    [[nodiscard]] std::span<T> own_share(std::span<T> all) const {
        const range own = place_.of(std::ssize(all));
        return {all.data() + own.first, all.data() + own.last};
    }

    /// Runs `work`, and waits for all ranks. It throws on all if that threw on any, or if any is doing something other
    /// than `what`, which names all that the calls after it depend on.
    virtual void together(std::string_view /*what*/, function_ref<void()> work) const { work(); }
    /// Each number becomes its sum over the ranks, with the same bits on all.
    virtual void add_up(std::span<float> /*numbers*/) const {}
    virtual void add_up(std::span<double> /*numbers*/) const {}
    virtual void take_from_first(std::string& /*bytes*/) const {}

    /// 0 stands for this rank's share of the cores.
    [[nodiscard]] virtual int threads(int wanted) const { return resolve_threads(wanted); }

  protected:
    ~rank_group() = default;

    share place_;
};

inline constexpr struct lone_process final : rank_group {
} alone;

}  // namespace kiln::detail
