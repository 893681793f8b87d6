#pragma once

#include <concepts>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include <kiln/core/arithmetic.hpp>
#include <kiln/core/error.hpp>
#include <kiln/core/finite.hpp>

/// Formulas of one variable, as the C++ that `activation` takes.
namespace kiln::detail::from_onnx {

/// Putting formulas into each other can double their length with every node.
inline constexpr std::size_t max_formula_length = 1000;

/// The shortest text that gives this float back.
inline std::string number_text(float value) {
    if (!is_finite(value)) fail("it has the number {}, which is not finite", value);
    return fmt::format("{}", value);
}

class formula {
  public:
    /// The variable alone.
    formula() = default;

    formula(float value) : text_(number_text(value)) {
        if (text_.find_first_of(".e") != std::string::npos) text_ += 'f';
    }

    template <std::convertible_to<formula>... More>
    static formula call(std::string_view function, const formula& first, const More&... more) {
        const std::string arguments = (first.text_ + ... + (", " + formula(more).text_));
        return {fmt::format("expr::{}({})", function, arguments), binding::atom};
    }

    friend formula operator+(const formula& a, const formula& b) { return infix(a, '+', b, binding::sum); }
    friend formula operator-(const formula& a, const formula& b) { return infix(a, '-', b, binding::sum); }
    friend formula operator*(const formula& a, const formula& b) { return infix(a, '*', b, binding::product); }
    friend formula operator/(const formula& a, const formula& b) { return infix(a, '/', b, binding::product); }
    friend formula operator>(const formula& a, const formula& b) { return infix(a, '>', b, binding::comparison); }
    formula operator-() const { return {"-" + within(binding::atom), binding::product}; }
    bool operator==(const formula&) const = default;

    /// This formula, applied to the result of another.
    [[nodiscard]] formula of(const formula& inner) const {
        if (*this == formula{}) return inner;
        std::string text;
        for (std::size_t i = 0; i < text_.size(); ++i) {
            if (text_[i] != '$') {
                text += text_[i];
                continue;
            }
            const bool is_argument = text.ends_with('(') && (text_[i + 1] == ')' || text_[i + 1] == ',');
            text += is_argument ? inner.text_ : inner.within(binding::atom);
        }
        return {text, binding_};
    }

    [[nodiscard]] std::string source() const {
        std::string text;
        for (const char letter : text_) text += letter == '$' ? "expr::x" : std::string(1, letter);
        return text;
    }

  private:
    enum class binding : std::uint8_t { comparison, sum, product, atom };

    formula(std::string text, binding binds) : text_(std::move(text)), binding_(binds) {
        if (text_.size() > max_formula_length)
            fail("it makes a formula longer than the limit of {} characters", max_formula_length);
    }

    [[nodiscard]] std::string within(binding outer) const { return binding_ < outer ? "(" + text_ + ")" : text_; }

    static formula infix(const formula& a, char sign, const formula& b, binding binds) {
        const binding right = binds == binding::product ? binding::atom : binding::product;
        return {fmt::format("{} {} {}", a.within(binds), sign, b.within(right)), binds};
    }

    std::string text_ = "$";  // which stands for the variable
    binding binding_ = binding::atom;
};

}  // namespace kiln::detail::from_onnx
