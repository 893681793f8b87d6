#pragma once

#include <algorithm>
#include <cstdio>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <kiln/core/finite.hpp>
#include <kiln/report/activation_plots.hpp>
#include <kiln/report/confusion_plot.hpp>
#include <kiln/report/diagram.hpp>
#include <kiln/report/findings.hpp>
#include <kiln/report/html_page.hpp>
#include <kiln/report/picture_plots.hpp>
#include <kiln/report/training_plots.hpp>

/// What a report says, and in which order.
namespace kiln {

struct report_options {
    std::string title = "Training report";
    /// The layers whose activations are plotted, in each run that has them. By default: up to 12 of one run, evenly
    /// spread, or the deepest hidden convolution of each of several; and the first four that findings name.
    std::vector<std::string> layers{};
};

namespace detail {

inline constexpr const char* plots_start = "<div class=\"plots\">\n";

/// Each must be a layer with parameters in one of the networks.
[[gnu::cold]] inline void check_layer_names(const report_options& options, std::span<const graph_view> graphs) {
    std::vector<std::string_view> known;
    for (const graph_view& graph : graphs)
        for (const node& layer : graph)
            if (layer.parameter_count() > 0 && std::find(known.begin(), known.end(), layer.name.text) == known.end())
                known.emplace_back(layer.name.text);
    for (const std::string& name : options.layers) place_of_layer(known, name);
}

[[gnu::cold]] inline std::string number_cell(double number, fmt::string_view format) {
    if (!is_finite(number)) return "<td>–</td>";
    return "<td>" + fmt::vformat(format, fmt::make_format_args(number)) + "</td>";
}

[[gnu::cold]] inline std::string findings_html(const std::vector<finding>& found) {
    std::string html;
    for (const finding& each : found) html += "<p class=\"wrong\">" + html_text(each.text) + "</p>\n";
    return found.empty() ? "<p class=\"fine\">Nothing looks wrong.</p>\n" : html;
}

[[gnu::cold]] inline std::string epoch_table(const recorder& record) {
    std::string html =
        "<div class=\"wide\"><table>\n<tr><th>epoch</th><th>train loss</th><th>valid loss</th><th>accuracy</th>";
    for (const std::string& name : record.metric_names()) html += "<th>" + html_text(name) + "</th>";
    html += "<th>time</th></tr>\n";
    for (const epoch_record& row : record.epochs()) {
        html += fmt::format("<tr><td>{}</td>{}{}{}", row.epoch, number_cell(row.train_loss, "{:#.4g}"),
                            number_cell(row.valid_loss, "{:#.4g}"), number_cell(100 * row.accuracy, "{:.2f}%"));
        for (std::size_t i = 0; i < record.metric_names().size(); ++i)
            html += i < row.metrics.size() ? number_cell(row.metrics[i], "{:#.4g}") : "<td>–</td>";
        html += number_cell(row.seconds, "{:.2f}&nbsp;s") + "</tr>\n";
    }
    return html + "</table></div>\n";
}

/// The last convolution but one, whose features the head reads: where trouble shows first. Null without statistics.
[[gnu::cold]] inline const node* deepest_hidden_layer(const run_record& run) {
    if (run.activations.layers().empty() || run.training.batches().empty()) return nullptr;
    const node* last = nullptr;
    const node* before = nullptr;
    for (const node& layer : run.graph)
        if (layer.is_convolution()) before = std::exchange(last, &layer);
    return before == nullptr ? last : before;
}

/// See `report_options::layers`.
[[gnu::cold]] inline std::vector<std::string> layers_to_plot(const run_record& run, bool is_alone) {
    constexpr std::size_t most_spread = 12;
    constexpr std::size_t most_named = 4;
    std::vector<std::string> names;
    for (const finding& each : diagnose(run))
        if (!each.layer.empty() && names.size() < most_named) names.push_back(each.layer);
    if (const node* deepest = deepest_hidden_layer(run)) names.emplace_back(deepest->name.text);
    const std::vector<std::string_view>& all = run.activations.layers();
    for (std::size_t i = 0; is_alone && !all.empty() && i < most_spread; ++i)
        names.emplace_back(all[i * (all.size() - 1) / (most_spread - 1)]);
    return names;
}

[[gnu::cold]] inline void add_activations(html_page& page, const run_record& run,
                                          const std::vector<std::string>& names) {
    if (run.activations.layers().empty() || run.training.batches().empty()) return;
    page.add(
        "<h3>Activations</h3>\n<p>Each layer’s output, before any activation function. Near zero means at most 0.05, "
        "so "
        "a ReLU passes next to nothing. In the colourful dimension each column is one batch’s histogram: a healthy "
        "layer spreads smoothly, and one that collapses goes dark.</p>\n");
    for (const node& layer : run.graph) {
        const std::string name = layer.name.text;
        if (layer.parameter_count() == 0 || std::find(names.begin(), names.end(), name) == names.end()) continue;
        page.add(fmt::format("<h4>{}: {}, {}</h4>\n{}", html_text(name), html_text(layer_text(layer)),
                             to_string(layer.out), plots_start));
        page.add(plot_layer_stats(run.activations, name));
        page.add(plot_colourful_dimension(run.activations, name));
        page.add(plot_colourful_surface(run.activations, name));
        page.add("</div>\n");
    }
}

[[gnu::cold]] inline void add_run(html_page& page, const run_record& run, const report_options& options,
                                  bool is_alone) {
    page.add("<h3>Epochs</h3>\n" + epoch_table(run.training) + plots_start);
    if (!run.training.batches().empty()) {
        page.add(plot_losses(run.training));
        page.add(plot_schedule(run.training));
    }
    if (run.search) page.add(plot_rate_search(*run.search));
    page.add("</div>\n<h3>Network</h3>\n<p>The layers in one box are fused. Shapes are channels, height, width.</p>\n" +
             stage_diagram(run.graph, run.stages) + "<pre>");
    for (std::size_t start = 0, end = 0; end != std::string::npos; start = end + 1) {
        end = run.summary.find('\n', start);
        page.add(html_text(run.summary.substr(start, end - start)) + (end == std::string::npos ? "</pre>\n" : "\n"));
    }
    add_activations(page, run, options.layers.empty() ? layers_to_plot(run, is_alone) : options.layers);

    page.add(fmt::format("<h3>What it sees</h3>\n{}", plots_start));
    if (!run.batch.empty()) page.add(plot_batch(run));
    if (!run.kernels.empty()) page.add(plot_kernels(run));
    if (!run.feature_maps.empty()) page.add(plot_feature_maps(run));
    page.add("</div>\n");
    if (run.worst.empty()) return;
    page.add(fmt::format("<h3>Its mistakes on the validation set</h3>\n{}", plots_start));
    if (!run.confusion.empty()) page.add(plot_confusion(run), "The colour follows log(1 + count).");
    page.add(plot_worst(run), "The highest losses. An arrow points to what was predicted.");
    page.add("</div>\n");
}

[[gnu::cold]] inline void add_comparison(html_page& page, std::span<const run_record> runs) {
    const auto name = [&](std::size_t i) { return fmt::format("{}. {}", i + 1, runs[i].title); };
    std::string table =
        "<div class=\"wide\"><table class=\"runs\">\n<tr><th>run</th><th>valid "
        "loss</th><th>accuracy</th><th>findings</th></tr>\n";
    std::string troubles;
    for (std::size_t i = 0; i < runs.size(); ++i) {
        const std::vector<epoch_record>& epochs = runs[i].training.epochs();
        const epoch_record last = epochs.empty() ? epoch_record{} : epochs.back();
        const std::vector<finding> found = diagnose(runs[i]);
        const std::string link = fmt::format("<a href=\"#run{}\">{}</a>", i + 1, html_text(name(i)));
        table += fmt::format("<tr><td>{}</td>{}{}<td>{}</td></tr>\n", link, number_cell(last.valid_loss, "{:#.4g}"),
                             number_cell(100 * last.accuracy, "{:.2f}%"), found.size());
        if (!found.empty()) troubles += "<h4>" + link + "</h4>\n" + findings_html(found);
    }
    page.add((troubles.empty() ? findings_html({}) : troubles) + "<h2>The runs compared</h2>\n" + table +
             "</table></div>\n" + plots_start);
    if (std::any_of(runs.begin(), runs.end(), [](const run_record& run) { return !run.training.batches().empty(); }))
        page.add(plot_losses(runs));
    for (std::size_t i = 0; i < runs.size(); ++i)
        if (const node* deepest = deepest_hidden_layer(runs[i]))
            page.add(plot_colourful_dimension(runs[i].activations, deepest->name.text), name(i));
    page.add("</div>\n");
}

}  // namespace detail

/// Throws unless a report could be drawn and written. Call it before training.
[[gnu::cold]] inline void prepare_report(const std::filesystem::path& file) {
    detail::require_writable(file, "the report");
    require_gnuplot();
}

/// One page that compares the runs, and then shows each. A plot that gnuplot fails to draw leaves a note in the page
/// and on stderr.
[[gnu::cold]] inline void write_report(const std::filesystem::path& file, std::span<const run_record> runs,
                                       const report_options& options = {}) {
    if (runs.empty()) detail::fail("a report needs at least one run");
    std::vector<detail::graph_view> graphs;
    for (const run_record& run : runs) graphs.push_back(run.graph);
    detail::check_layer_names(options, graphs);

    detail::html_page page{options.title};
    page.add("<h2>Findings</h2>\n");
    if (runs.size() == 1) {
        const std::string& title = runs.front().title;
        page.add(detail::findings_html(diagnose(runs.front())) + "<h2>" +
                 detail::html_text(title.empty() ? "The run" : title) + "</h2>\n");
        detail::add_run(page, runs.front(), options, true);
    } else {
        detail::add_comparison(page, runs);
        for (std::size_t i = 0; i < runs.size(); ++i) {
            page.add(fmt::format("<h2 id=\"run{0}\">{0}. {1}</h2>\n{2}", i + 1, detail::html_text(runs[i].title),
                                 detail::findings_html(diagnose(runs[i]))));
            detail::add_run(page, runs[i], options, false);
        }
    }
    std::vector<std::string> failures;
    const std::string html = page.finish(failures);
    const std::string_view pieces[]{html};
    detail::replace_file(file, pieces);
    if (!failures.empty())
        fmt::print(stderr, "{} lacks {} of its plots: {}\n", file.string(), failures.size(), failures.front());
}

inline void write_report(const std::filesystem::path& file, const run_record& run, const report_options& options = {}) {
    write_report(file, {&run, 1}, options);
}

}  // namespace kiln
