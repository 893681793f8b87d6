#pragma once

#include <algorithm>
#include <array>
#include <filesystem>
#include <map>
#include <optional>
#include <sstream>
#include <string>
#include <vector>

#include <kiln/images/csv.hpp>
#include <kiln/images/listing.hpp>
#include <kiln/io/files.hpp>
#include <kiln/run/classes.hpp>

/// A spreadsheet that names images and their labels.
namespace kiln {

inline constexpr std::int64_t max_table_bytes = std::int64_t{1} << 30U;

/// The headings of the two columns, where they are not among the usual ones.
struct table_columns {
    std::string image{};
    std::string label{};
};

namespace detail {

/// "Image Name" and "image_name" are the same.
inline std::string heading_key(std::string heading) {
    std::erase_if(heading, [](char letter) { return letter == ' ' || letter == '_' || letter == '-'; });
    return lower_case(heading);
}

/// The places of the columns that matter.
struct table_header {
    std::size_t image;
    std::size_t label;
    std::optional<std::size_t> validates;
    std::size_t width;  // up to its last heading

    /// Nothing if this row is not the header.
    static std::optional<table_header> in(const std::vector<std::string>& cells, const table_columns& named) {
        const auto find = [&](const std::string& chosen, const std::vector<std::string>& usual) {
            std::vector<std::size_t> places;
            for (std::size_t i = 0; i < cells.size(); ++i) {
                const std::string key = heading_key(cells[i]);
                if (chosen.empty() ? std::find(usual.begin(), usual.end(), key) != usual.end()
                                   : key == heading_key(chosen))
                    places.push_back(i);
            }
            return places;
        };
        auto images =
            find(named.image, {"imagename", "image", "imageid", "imagepath", "filename", "file", "fname", "path"});
        if (images.empty()) images = find(named.image, {"id", "name"});
        const auto labels = find(named.label, {"tags", "tag", "labels", "label", "classes", "class", "category"});
        const auto splits = find({}, {"isvalid"});
        if (images.empty() || labels.empty()) return {};
        for (const auto& places : {images, labels, splits})
            if (places.size() > 1)
                fail("the columns {:?} and {:?} could mean the same; name the ones to use in table_columns",
                     cells[places[0]], cells[places[1]]);
        const auto last =
            std::find_if(cells.rbegin(), cells.rend(), [](const std::string& cell) { return !cell.empty(); });
        return table_header{images[0], labels[0], splits.empty() ? std::nullopt : std::optional{splits[0]},
                            static_cast<std::size_t>(cells.rend() - last)};
    }
};

struct table_entry {
    index line;
    std::vector<std::string> labels;
    bool validates = false;
};

inline std::vector<std::string> labels_in(const std::string& cell, labelling kind) {
    if (kind == labelling::single) {
        if (cell.empty()) fail("the label is missing");
        return {cell};
    }
    if (cell.find_first_of(",;|") != std::string::npos) fail("the tags {:?} must be separated by spaces alone", cell);
    std::vector<std::string> tags;
    std::istringstream words{cell};
    for (std::string tag; words >> tag;) tags.push_back(tag);
    return tags;
}

inline table_entry entry_in(const csv_row& row, const table_header& header, labelling kind) {
    const std::size_t needed = std::max({header.image, header.label, header.validates.value_or(0)}) + 1;
    if (row.cells.size() < needed) fail("the row has {} cells, but needs {}", row.cells.size(), needed);
    for (std::size_t i = header.width; i < row.cells.size(); ++i)
        if (!row.cells[i].empty()) fail("the cell {:?} is under no heading", row.cells[i]);
    table_entry entry{row.line, labels_in(row.cells[header.label], kind)};
    if (!header.validates) return entry;
    const std::string answer = lower_case(row.cells[*header.validates]);
    entry.validates = answer == "true" || answer == "1";
    if (!entry.validates && answer != "false" && answer != "0")
        fail("is_valid is {:?}; it must be true, false, 1 or 0", answer);
    return entry;
}

[[noreturn]] inline void fail_at_quotation(const std::string& file, index line) {
    fail("{}, line {}: a quotation mark is out of place, or is never closed", file, line);
}

/// By the image's path, so that the order of the rows does not matter.
using table_entries = std::map<std::string, table_entry>;

/// Nothing if no header is found with this delimiter; `bad_line` is then where a quotation mark ended the search, or 0.
/// A title or notes may come before the header.
inline std::optional<table_entries> read_entries(const std::string& text, char delimiter, const std::string& file,
                                                 const image_index& images, labelling kind, const table_columns& named,
                                                 index& bad_line) {
    constexpr int most_rows_before = 50;
    csv_reader reader{text, delimiter};
    csv_row row;
    table_entries entries;
    try {
        std::optional<table_header> header;
        for (int tried = 0; !header && tried <= most_rows_before && reader.next(row); ++tried)
            header = table_header::in(row.cells, named);
        bad_line = reader.bad_line();
        if (!header) return {};
        while (reader.next(row)) {
            table_entry entry = entry_in(row, *header, kind);
            const auto [place, is_new] =
                entries.emplace(images.find(row.cells[header->image]).string(), std::move(entry));
            if (!is_new) fail("{} is on line {} too", place->first, place->second.line);
        }
    } catch (const error& bad_row) {
        fail("{}, line {}: {}", file, row.line, bad_row.what());
    }
    if (reader.bad_line() != 0) fail_at_quotation(file, reader.bad_line());
    if (entries.empty()) fail("{} has no rows below its header", file);
    return entries;
}

inline image_list list_of(const table_entries& entries, const std::string& file) {
    std::map<std::string, int> numbers;
    image_list list;
    for (const auto& [path, entry] : entries) {
        list.is_split = list.is_split || entry.validates;
        if (entry.validates) continue;
        for (const std::string& label : entry.labels) numbers[label];
    }
    for (auto& [name, number] : numbers) {
        number = static_cast<int>(list.class_names.size());
        list.class_names.push_back(name);
    }
    if (numbers.empty()) fail("{} has no training image with a label", file);
    for (const auto& [path, entry] : entries) {
        listed_image& image = list.images.emplace_back(listed_image{path, {}, entry.validates});
        for (const std::string& label : entry.labels) {
            if (!numbers.contains(label))
                fail("{}, line {}: {} has the class {:?}, which no training image has", file, entry.line, path, label);
            image.labels.push_back(numbers.at(label));
        }
    }
    return list;
}

}  // namespace detail

/// Reads a UTF-8 table, separated by commas, semicolons or tabs, whose rows name images in `folder`. Under
/// `labelling::single` a cell is one class; under `labelling::multi` it is any number of tags, separated by spaces.
inline image_list read_label_table(const std::filesystem::path& table, const std::filesystem::path& folder,
                                   labelling kind, const table_columns& named = {}) {
    if (kind == labelling::unknown) detail::fail("a label table is read as labelling::single or labelling::multi");
    std::string text = detail::input_file{table}.read_all(max_table_bytes);
    if (text.starts_with("\xef\xbb\xbf")) text.erase(0, 3);
    if (const std::size_t good = std::min(detail::utf8_length(text), text.find('\0')); good < text.size())
        detail::fail(R"({}, line {}: this is not UTF-8 text; save the table as "CSV UTF-8")", table.string(),
                     std::count(text.data(), text.data() + good, '\n') + 1);
    const detail::image_index images{folder};
    std::array<detail::index, 3> bad_lines{};
    for (std::size_t i = 0; const char delimiter : {',', ';', '\t'})
        if (const auto entries =
                detail::read_entries(text, delimiter, table.string(), images, kind, named, bad_lines[i++]))
            return detail::list_of(*entries, table.string());
    const auto [earliest, furthest] = std::minmax_element(bad_lines.begin(), bad_lines.end());
    if (*earliest > 0) detail::fail_at_quotation(table.string(), *furthest);
    detail::fail("{}, line 1 on: no row has the headings {} and {}. Add that row, or name the columns in table_columns",
                 table.string(), named.image.empty() ? "image_name" : named.image,
                 named.label.empty() ? "tags (or label)" : named.label);
}

}  // namespace kiln
