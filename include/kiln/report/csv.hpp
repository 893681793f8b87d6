#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <system_error>

#include <kiln/core/finite.hpp>
#include <kiln/io/files.hpp>
#include <kiln/report/escape.hpp>
#include <kiln/report/findings.hpp>

/// A report's numbers as CSV. Each table's rows start with `run`, the run's title.
namespace kiln {
namespace detail {

/// ",a,b,c". A figure that does not apply is an empty field.
[[gnu::cold]] inline std::string csv_numbers(std::initializer_list<double> numbers) {
    std::string fields;
    for (const double number : numbers) fields += is_finite(number) ? fmt::format(",{:.7g}", number) : ",";
    return fields;
}

struct csv_tables {
    std::string batches = "run,batch,loss,smooth_loss,rate,momentum\n";
    std::string epochs = "run,epoch,batch,train_loss,valid_loss,accuracy,seconds\n";
    std::string metrics = "run,epoch,metric,value\n";
    std::string activations = "run,layer,batch,mean,deviation,near_zero";
    std::string rate_search = "run,rate,smooth_loss,is_suggested\n";
    std::string confusion = "run,true_class,predicted_class,count\n";
    std::string findings = "run,layer,finding\n";

    [[gnu::cold]] csv_tables() {
        for (int bin = 0; bin < activation_summary::bins; ++bin) activations += fmt::format(",bin_{}", bin);
        activations += '\n';
    }

    [[gnu::cold]] void add(const run_record& run) {
        const std::string title = csv_text(run.title);
        for (const batch_record& row : run.training.batches())
            batches += fmt::format("{},{}{}\n", title, row.batch,
                                   csv_numbers({row.loss, row.smooth_loss, row.rate, row.momentum}));
        for (const epoch_record& row : run.training.epochs()) {
            epochs += fmt::format("{},{},{}{}\n", title, row.epoch, row.batch,
                                  csv_numbers({row.train_loss, row.valid_loss, row.accuracy, row.seconds}));
            for (std::size_t i = 0; i < row.metrics.size(); ++i)
                metrics += fmt::format("{},{},{}{}\n", title, row.epoch, csv_text(run.training.metric_names()[i]),
                                       csv_numbers({row.metrics[i]}));
        }
        for (const std::string_view layer : run.activations.layers()) {
            const std::string name = csv_text(layer);
            for (const activation_record& row : run.activations.of(layer)) {
                activations += fmt::format("{},{},{}{}", title, name, row.batch,
                                           csv_numbers({row.mean, row.deviation, row.near_zero}));
                for (const double count : row.histogram) activations += csv_numbers({count});
                activations += '\n';
            }
        }
        for (std::size_t i = 0; run.search && i < run.search->rates.size(); ++i)
            rate_search +=
                fmt::format("{}{},{:d}\n", title, csv_numbers({run.search->rates[i], run.search->losses.at(i)}),
                            run.search->rates[i] == run.search->suggestion);
        for (const auto& [cell, count] : run.confusion)
            confusion += fmt::format("{},{},{},{}\n", title, csv_text(run.class_name(cell.first)),
                                     csv_text(run.class_name(cell.second)), count);
        for (const finding& each : diagnose(run))
            findings += fmt::format("{},{},{}\n", title, csv_text(each.layer), csv_text(each.text));
    }
};

}  // namespace detail

/// Makes the folder if it is missing, and throws unless files can be written in it.
[[gnu::cold]] inline void prepare_csv(const std::filesystem::path& folder) {
    detail::prepare_folder(folder, "CSV files");
}

/// Writes a file for each table into the folder.
[[gnu::cold]] inline void write_csv(const std::filesystem::path& folder, std::span<const run_record> runs) {
    prepare_csv(folder);
    detail::csv_tables tables;
    for (const run_record& run : runs) tables.add(run);
    const auto write = [&](const char* name, std::string_view text) {
        detail::replace_file(folder / name, {&text, 1});
    };
    write("batches.csv", tables.batches);
    write("epochs.csv", tables.epochs);
    write("metrics.csv", tables.metrics);
    write("activations.csv", tables.activations);
    write("rate_search.csv", tables.rate_search);
    write("confusion.csv", tables.confusion);
    write("findings.csv", tables.findings);
}

inline void write_csv(const std::filesystem::path& folder, const run_record& run) { write_csv(folder, {&run, 1}); }

}  // namespace kiln
