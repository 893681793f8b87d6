#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <kiln/core/arithmetic.hpp>
#include <kiln/core/bytes.hpp>
#include <kiln/core/error.hpp>

namespace kiln::detail {

/// A row of figures for each batch, in bounded memory: when it is full, neighbouring rows are averaged in pairs. So
/// each row is the mean of a power of two of batches, and the last of as many as have come.
class batch_table {
  public:
    batch_table(index columns, int most_rows) : columns_(columns), most_rows_(most_rows / 2 * 2) {
        if (most_rows < 2) fail("most_rows is {}; it must be at least 2", most_rows);
    }

    [[nodiscard]] int most_rows() const { return most_rows_; }
    [[nodiscard]] index batches() const { return batches_; }
    [[nodiscard]] index rows() const { return divide_up(batches_, batches_per_row()); }
    /// Counted from 0.
    [[nodiscard]] range batches_of(index row) const {
        return {row * batches_per_row(), std::min((row + 1) * batches_per_row(), batches_)};
    }
    [[nodiscard]] const float* operator[](index row) const { return values_.data() + (row * columns_); }

    void add(const float* figures) {
        if (batches_ == most_rows_ * batches_per_row()) halve();
        ++batches_;
        values_.resize(static_cast<std::size_t>(rows() * columns_));
        const auto count = static_cast<float>(batches_of(rows() - 1).size());
        float* means = values_.data() + ((rows() - 1) * columns_);
        for (index i = 0; i < columns_; ++i) means[i] += (figures[i] - means[i]) / count;
    }

    void save(std::string& bytes) const {
        bytes += bytes_of(&batches_, 1);
        bytes += bytes_of(values_.data(), std::ssize(values_));
    }
    void load(std::string_view& bytes) {
        batch_table loaded{columns_, most_rows_};
        take_bytes(bytes, &loaded.batches_, 1);
        if (loaded.batches_ < 0 || loaded.batches_ > index{1} << 48U)
            fail("a checkpoint is damaged: it has recorded {} batches", loaded.batches_);
        loaded.values_.resize(static_cast<std::size_t>(loaded.rows() * columns_));
        take_bytes(bytes, loaded.values_.data(), std::ssize(loaded.values_));
        *this = std::move(loaded);
    }

  private:
    [[nodiscard]] index batches_per_row() const {
        index count = 1;
        while (count * most_rows_ < batches_) count *= 2;
        return count;
    }

    void halve() {
        for (index row = 0; row < most_rows_ / 2; ++row)
            for (index i = 0; i < columns_; ++i)
                values_[static_cast<std::size_t>((row * columns_) + i)] =
                    ((*this)[2 * row][i] / 2) + ((*this)[(2 * row) + 1][i] / 2);
        values_.resize(values_.size() / 2);
    }

    index columns_;
    int most_rows_;
    index batches_ = 0;
    std::vector<float> values_;  // [row][column]
};

}  // namespace kiln::detail
