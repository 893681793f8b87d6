#pragma once

#include <cstdint>

#include <kiln/net/node.hpp>
#include <kiln/net/problem.hpp>

namespace kiln::detail {

/// FNV-1a
constexpr std::uint64_t name_hash(const char* text) {
    std::uint64_t hash = 0xcbf2'9ce4'8422'2325;
    for (; *text != '\0'; ++text) hash = (hash ^ static_cast<unsigned char>(*text)) * 0x100'0000'01b3;
    return hash;
}

/// Printable ASCII, and not empty.
constexpr bool is_plain_name(const char* text) {
    const char* end = text;
    while (*end >= ' ' && *end <= '~') ++end;
    return end != text && *end == '\0';
}

/// Anything that has a name: a layer, a `seq` or a `concat`.
struct scope {
    std::uint64_t name = 0;  // its hash
    position where{};
    shape out{};
};

/// The most values in one sample's map, and the most weights in one layer.
inline constexpr double max_count = 2'147'483'647;
inline constexpr double max_multiply_adds = 9e18;

/// Layers describe themselves to this, in order, at compile time. It names them, numbers their values and keeps the
/// first problem; after that it ignores everything.
class graph_builder {
  public:
    constexpr graph_builder(node* nodes, scope* scopes, shape input) : nodes_(nodes), scopes_(scopes), input_(input) {}

    [[nodiscard]] constexpr int node_count() const { return node_count_; }
    [[nodiscard]] constexpr int scope_count() const { return scope_count_; }
    [[nodiscard]] constexpr const problem& first_problem() const { return problem_; }
    [[nodiscard]] constexpr bool failed() const { return problem_.broken != rule::none; }

    /// The value that the next layer reads.
    [[nodiscard]] constexpr int value() const { return value_; }
    constexpr void continue_from(int value) { value_ = value; }
    [[nodiscard]] constexpr shape shape_of(int value) const { return value == 0 ? input_ : nodes_[value - 1].out; }
    [[nodiscard]] constexpr shape current() const { return shape_of(value_); }

    /// Records a problem unless the condition holds. Says whether all is still well.
    constexpr bool require(bool holds, rule broken, const evidence& facts = {}) {
        if (!holds && !failed()) problem_ = {broken, position_, current(), facts};
        return !failed();
    }

    /// As `require`, for a container that has no number of its own: it blames the place where it started.
    constexpr bool require_at(const position& where, bool holds, rule broken, const evidence& facts) {
        if (!holds && !failed()) problem_ = {broken, where, current(), facts};
        return !failed();
    }

    [[nodiscard]] constexpr position next_position() const {
        position next = position_;
        if (next.depth < position::max_depth) next.numbers[next.depth++] = levels_[position_.depth].children;
        return next;
    }

    /// The next scope takes this name instead of its number.
    constexpr void name_next(const char* name) {
        if (next_name_ == nullptr) next_name_ = name;
    }

    /// Opens the next child of the current scope.
    constexpr void enter() {
        if (!require(position_.depth < position::max_depth, rule::name_form)) return;
        const int number = levels_[position_.depth].children++;
        position_.numbers[position_.depth++] = number;
        levels_[position_.depth] = {.name_start = name_length_, .scope = scope_count_};
        if (name_length_ > 0) append('.');
        if (next_name_ == nullptr) {
            append_number(number);
        } else {
            require(is_plain_name(next_name_), rule::name_form);
            for (; *next_name_ != '\0'; ++next_name_) append(*next_name_);
            next_name_ = nullptr;
        }
        const std::uint64_t hash = name_hash(name_.text);
        for (int i = 0; i < scope_count_; ++i)
            if (scopes_[i].name == hash) require(false, rule::equal_names, {.earlier = scopes_[i].where});
        scopes_[scope_count_++] = {.name = hash, .where = position_};
    }

    constexpr void leave() {
        if (failed()) return;
        const level& closed = levels_[position_.depth--];
        scopes_[closed.scope].out = current();
        while (name_length_ > closed.name_start) name_.text[--name_length_] = '\0';
    }

    /// A map of this size, which the caller worked out in a type that cannot overflow.
    constexpr shape checked_shape(double channels, double height, double width) {
        const double values = channels * height * width;
        if (!require(values <= max_count, rule::overflow, {.setting = values})) return {};
        return {static_cast<int>(channels), static_cast<int>(height), static_cast<int>(width)};
    }

    /// Appends a layer that reads the current value.
    constexpr void add(node layer) {
        layer.input = value_;
        layer.in = current();
        if (layer.is_convolution()) {
            const int group_inputs = layer.in.channels / layer.groups;
            const double weights = 1.0 * group_inputs * layer.out.channels * static_cast<double>(layer.window.taps());
            const evidence facts{.kernel = {layer.window.rows.kernel, layer.window.columns.kernel},
                                 .number = layer.out.channels};
            if (require(weights <= max_count, rule::weight_overflow, facts))
                multiply_adds_ += static_cast<double>(layer.multiply_adds());
        }
        if (!require(multiply_adds_ <= max_multiply_adds, rule::overflow, {.setting = multiply_adds_})) return;
        if (layer.op == operation::activation) layer.formula = activation_count_++;
        layer.name = name_;
        layer.where = position_;
        nodes_[node_count_] = layer;
        value_ = ++node_count_;
    }

  private:
    struct level {
        int name_start = 0;
        int scope = 0;
        int children = 0;
    };

    constexpr void append(char letter) {
        if (name_length_ < layer_name::max_length) {
            name_.text[name_length_++] = letter;
        } else {
            require(false, rule::name_form);
        }
    }

    constexpr void append_number(int number) {
        if (number >= 10) append_number(number / 10);
        append(static_cast<char>('0' + (number % 10)));
    }

    node* nodes_;
    scope* scopes_;
    shape input_;
    int node_count_ = 0;
    int scope_count_ = 0;
    int activation_count_ = 0;
    int value_ = 0;
    double multiply_adds_ = 0;
    position position_{};
    level levels_[position::max_depth + 1]{};
    layer_name name_{};
    int name_length_ = 0;
    const char* next_name_ = nullptr;
    problem problem_{};
};

}  // namespace kiln::detail
