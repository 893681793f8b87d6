// Changes one part of a safetensors file, and keeps its length prefix and its offsets true. Plain mutations break
// those, and so never get past the first checks.
#include <map>

#include <nlohmann/json.hpp>

#include "mutation.hpp"

namespace {

using nlohmann::json;

template <class Number>
std::string bytes_of(Number number) {
    return {reinterpret_cast<const char*>(&number), sizeof number};
}

std::string file_of(const std::string& header, const std::string& data) {
    return bytes_of<std::uint64_t>(header.size()) + header + data;
}

void mutate_tensor(json& entry, std::string& bytes, fuzz::dice& dice) {
    if (dice.one_in(8)) {
        entry["dtype"] = dice.one_in(2) ? "F16" : "BF16";
        bytes.resize(bytes.size() / 2);
    } else if (dice.one_in(2) && bytes.size() >= 8) {
        const std::string number = dice.one_in(2) ? bytes_of(dice.integer()) : bytes_of(dice.real());
        bytes.replace(std::size_t{8} * dice.below(std::ssize(bytes) / 8), 8, number);
    } else {
        bytes = fuzz::mutated(bytes);
        if (entry["dtype"] == "U8") entry["shape"] = {bytes.size()};
        if (entry["dtype"] == "F64") entry["shape"] = {bytes.size() / 8};
    }
}

/// Throws if the file is too broken to take apart.
std::string with_one_part_changed(const std::string& header, const std::string& data, fuzz::dice& dice) {
    json::object_t entries = json::parse(header);
    std::map<std::string, std::string> tensors;
    for (const auto& [name, entry] : entries) {
        if (name == "__metadata__") continue;
        const std::uint64_t first = entry.at("data_offsets").at(0).get_ref<const std::uint64_t&>();
        const std::uint64_t last = entry.at("data_offsets").at(1).get_ref<const std::uint64_t&>();
        tensors[name] = data.substr(first, last - first);
    }
    if (auto& metadata = entries["__metadata__"]; dice.one_in(3) && metadata.is_object() && !metadata.empty()) {
        json& value = dice.pick(metadata.get_ref<json::object_t&>()).second;
        value = fuzz::mutated(value);
    } else if (!tensors.empty()) {
        const std::string name = dice.pick(tensors).first;
        mutate_tensor(entries[name], tensors[name], dice);
        if (dice.one_in(16)) entries.erase(name), tensors.erase(name);
    }
    std::string tiled;
    for (const auto& [name, bytes] : tensors) {
        entries[name]["data_offsets"] = {tiled.size(), tiled.size() + bytes.size()};
        tiled += bytes;
    }
    return file_of(json(entries).dump(-1, ' ', false, json::error_handler_t::replace), tiled);
}

std::string changed(const std::string& file, fuzz::dice& dice) {
    std::uint64_t length = 0;
    file.copy(reinterpret_cast<char*>(&length), sizeof length);
    if (file.size() < sizeof length || length > file.size() - sizeof length || dice.one_in(10))
        return fuzz::mutated(file);
    const std::string header = file.substr(sizeof length, length);
    const std::string data = file.substr(sizeof length + length);
    try {
        return dice.one_in(4) ? file_of(fuzz::mutated(header), data) : with_one_part_changed(header, data, dice);
    } catch (const std::exception&) {
        return file_of(fuzz::mutated(header), data);
    }
}

}  // namespace

extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size, std::size_t max_size,
                                               unsigned seed) {
    fuzz::dice dice{seed};
    return fuzz::hand_over(changed({data, data + size}, dice), data, max_size);
}
