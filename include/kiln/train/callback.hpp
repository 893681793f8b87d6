#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include <kiln/train/fit_state.hpp>

namespace kiln {

/// A callback has any of these five. `at_end` comes last, however a fit that could begin has ended: by an error too, or
/// by finding its finished checkpoint.
///
/// One that must remember something across a checkpoint also has
/// `std::string save_state() const` and `load_state(std::string_view)`. With `std::string settings() const`, a
/// checkpoint from a run with other settings is refused.
template <class T>
concept callback = requires(T watch, fit_state& fit) { watch.before_fit(fit); } ||
                   requires(T watch, fit_state& fit) { watch.after_batch(fit); } ||
                   requires(T watch, fit_state& fit) { watch.after_epoch(fit); } ||
                   requires(T watch, fit_state& fit) { watch.after_fit(fit); } ||
                   requires(T watch, fit_state& fit) { watch.at_end(fit); };

namespace detail {

enum class fit_event : std::uint8_t { before_fit, after_batch, after_epoch, after_fit, at_end, pause };

/// Either half is enough, so that lacking the other is a compile error.
template <class T>
concept has_state =
    requires(T watch) { watch.save_state(); } || requires(T watch) { watch.load_state(std::string_view{}); };

class any_callback {
  public:
    any_callback() = default;
    any_callback(const any_callback&) = delete;
    any_callback& operator=(const any_callback&) = delete;
    virtual ~any_callback() = default;

    virtual void notify(fit_event event, fit_state& fit) = 0;
    [[nodiscard]] virtual bool watches_batches() const = 0;
    [[nodiscard]] virtual std::string settings() const = 0;
    [[nodiscard]] virtual std::string save_state() const = 0;
    virtual void load_state(std::string_view saved) = 0;
};

template <callback Callback>
struct held_callback final : any_callback {
    Callback held;

    explicit held_callback(Callback given) : held(std::move(given)) {}

    void notify(fit_event event, fit_state& fit) override {
        if constexpr (requires { held.before_fit(fit); })
            if (event == fit_event::before_fit) held.before_fit(fit);
        if constexpr (requires { held.after_batch(fit); })
            if (event == fit_event::after_batch) held.after_batch(fit);
        if constexpr (requires { held.after_epoch(fit); })
            if (event == fit_event::after_epoch) held.after_epoch(fit);
        if constexpr (requires { held.after_fit(fit); })
            if (event == fit_event::after_fit) held.after_fit(fit);
        if constexpr (requires { held.at_end(fit); })
            if (event == fit_event::at_end) held.at_end(fit);
    }

    [[nodiscard]] bool watches_batches() const override {
        return requires(Callback watch, fit_state& fit) { watch.after_batch(fit); };
    }
    [[nodiscard]] std::string settings() const override {
        if constexpr (requires { std::string{held.settings()}; }) return held.settings();
        return "of the program's own";
    }
    [[nodiscard]] std::string save_state() const override {
        if constexpr (has_state<Callback>) return held.save_state();
        return {};
    }
    void load_state([[maybe_unused]] std::string_view saved) override {
        if constexpr (has_state<Callback>) held.load_state(saved);
    }
};

}  // namespace detail
}  // namespace kiln
