#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <csv.h>

namespace kiln::detail {

struct csv_row {
    std::int64_t line = 0;  // on which it starts, from 1
    std::vector<std::string> cells;
};

/// Gives libcsv a line at a time, so that rows know their lines. Rows without any text are left out.
class csv_reader {
  public:
    csv_reader(std::string_view text, char delimiter) : text_(text) {
        csv_init(&parser_, CSV_STRICT | CSV_STRICT_FINI | CSV_REPALL_NL);
        csv_set_delim(&parser_, static_cast<unsigned char>(delimiter));
    }
    csv_reader(const csv_reader&) = delete;
    csv_reader& operator=(const csv_reader&) = delete;
    ~csv_reader() { csv_free(&parser_); }

    /// False at the end, or where a quotation mark is out of place.
    bool next(csv_row& row) {
        while (!text_.empty() && bad_line_ == 0) {
            std::size_t length = std::min(text_.find_first_of("\r\n"), text_.size() - 1) + 1;
            if (text_.substr(length - 1).starts_with("\r\n")) ++length;
            if (++line_; !is_open_) open_.line = line_;
            is_open_ = true;
            const bool is_parsed = csv_parse(&parser_, text_.data(), length, end_cell, end_row, this) == length;
            text_.remove_prefix(length);
            if (!is_parsed || (text_.empty() && csv_fini(&parser_, end_cell, end_row, this) != 0))
                bad_line_ = open_.line;
            if (is_open_ || bad_line_ != 0) continue;
            row = std::exchange(open_, {});
            if (std::any_of(row.cells.begin(), row.cells.end(), [](const std::string& cell) { return !cell.empty(); }))
                return true;
        }
        return false;
    }

    /// 0 if all has been well.
    [[nodiscard]] std::int64_t bad_line() const { return bad_line_; }

  private:
    /// Without spaces around it, of which web pages leave the no-break kind.
    static void end_cell(void* bytes, std::size_t size, void* reader) {
        std::string cell;
        for (const char letter : std::string_view(static_cast<const char*>(bytes), size)) {
            cell += letter;
            if (cell.ends_with("\xc2\xa0")) cell.replace(cell.size() - 2, 2, " ");
        }
        cell.erase(cell.find_last_not_of(" \t\r\n") + 1);
        static_cast<csv_reader*>(reader)->open_.cells.push_back(cell.erase(0, cell.find_first_not_of(" \t\r\n")));
    }
    static void end_row(int /*terminator*/, void* reader) { static_cast<csv_reader*>(reader)->is_open_ = false; }

    csv_parser parser_{};
    std::string_view text_;
    csv_row open_;
    bool is_open_ = false;
    std::int64_t line_ = 0;
    std::int64_t bad_line_ = 0;
};

}  // namespace kiln::detail
