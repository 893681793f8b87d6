#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <fmt/format.h>
#include <iconv.h>

namespace kiln::detail {

/// How many bytes at the start are whole UTF-8 characters.
[[gnu::cold]] inline std::size_t utf8_length(std::string text) {
    std::string copy(text.size(), '\0');
    char* from = text.data();
    char* to = copy.data();
    std::size_t left = text.size();
    std::size_t room = copy.size();
    iconv_t checker = iconv_open("UTF-8", "UTF-8");
    iconv(checker, &from, &left, &to, &room);
    iconv_close(checker);
    return text.size() - left;
}

/// UTF-8 as a JSON string. A JSON library's writer would add seconds to the compiling of every program that saves.
[[gnu::cold]] inline std::string json_string(std::string_view text) {
    std::string quoted = "\"";
    for (const char letter : text) {
        const auto code = static_cast<unsigned char>(letter);
        if (letter == '"' || letter == '\\') quoted += '\\';
        const std::string plain = code < ' ' ? fmt::format("\\u{:04x}", code) : std::string(1, letter);
        quoted += letter == '\n' ? "\\n" : plain;
    }
    return quoted + '"';
}

/// "a, b, c"
template <class Items, class Spell>
[[gnu::cold]] std::string joined(const Items& items, Spell spell) {
    std::string text;
    for (const char* comma = ""; const auto& item : items) {
        text.append(comma).append(spell(item));
        comma = ", ";
    }
    return text;
}

/// "[8, 1, 5, 5]"
template <class Numbers>
[[gnu::cold]] std::string list_text(const Numbers& numbers) {
    return "[" + joined(numbers, [](auto number) { return fmt::format("{}", number); }) + "]";
}

/// Only A to Z change.
inline std::string lower_case(std::string text) {
    for (char& letter : text)
        if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
    return text;
}

/// The first line in which two texts differ.
struct line_difference {
    std::size_t equal_lines = 0;
    std::string_view first;  // "nothing" if that text has ended
    std::string_view second;

    [[gnu::cold]] line_difference(std::string_view a, std::string_view b) {
        std::size_t start = 0;
        for (std::size_t i = 0; i < a.size() && i < b.size() && a[i] == b[i]; ++i)
            if (a[i] == '\n') start = i + 1, ++equal_lines;
        const auto line = [&](std::string_view all) {
            return start < all.size() ? all.substr(start, all.find('\n', start) - start) : "nothing";
        };
        first = line(a);
        second = line(b);
    }
};

/// A class without a name goes by its number.
inline std::string name_or_number(const std::vector<std::string>& names, int label) {
    return label >= 0 && label < std::ssize(names) ? names[static_cast<std::size_t>(label)] : std::to_string(label);
}

}  // namespace kiln::detail
