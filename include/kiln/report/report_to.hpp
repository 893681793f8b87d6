#pragma once

#include <cstdio>
#include <exception>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <utility>

#include <kiln/report/csv.hpp>
#include <kiln/report/inspector.hpp>
#include <kiln/report/write_report.hpp>

namespace kiln {

struct report_request {
    report_options page{};
    std::filesystem::path csv{};          // a folder for the numbers
    std::optional<rate_search> search{};  // from `lr_find`, to plot
};

namespace detail {

/// It never throws: the fit's result is worth more than its report.
struct report_writer {
    std::function<run_record()> record;
    std::filesystem::path file;
    report_request request;

    [[gnu::cold]] void at_end(const fit_state& fit) const {
        if (!fit.is_first_rank) return;
        try {
            run_record run = record();
            run.search = request.search;
            write_report(file, run, request.page);
            if (!request.csv.empty()) write_csv(request.csv, run);
        } catch (const std::exception& cause) {
            fmt::print(stderr, "the report is missing or incomplete: {}\n", cause.what());
        }
    }
    [[nodiscard]] static std::string settings() { return "report"; }
};

}  // namespace detail

inline namespace KILN_ISA {

/// From now on each fit ends by writing a report of all of them, even a fit that fails. Throws now if gnuplot is
/// missing, or if a path or a layer's name is wrong.
template <inspectable Learner>
[[gnu::cold]] void report_to(Learner& learn, const std::filesystem::path& file, report_request request = {}) {
    detail::check_layer_names(request.page, {&learn.net().state().graph(), 1});
    if (learn.is_first_rank()) prepare_report(file);
    if (learn.is_first_rank() && !request.csv.empty()) prepare_csv(request.csv);
    learn.add_callback(
        detail::report_writer{[look = inspector{learn}] { return look.record(); }, file, std::move(request)});
}

}  // namespace KILN_ISA
}  // namespace kiln
