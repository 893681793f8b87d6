#pragma once

/// Training one model on the ranks of an MPI job. See docs/mpi.md.

#include <kiln/kiln.hpp>
#include <kiln/run/mpi_ranks.hpp>

namespace kiln {

/// The CPUs of all ranks of MPI_COMM_WORLD. Its first use starts MPI, unless the program has.
struct on_mpi {
    static constexpr bool is_device = true;

    /// From 0. The first rank prints and writes files.
    static int rank() { return group().place().part; }
    static int ranks() { return group().place().parts; }

    /// For kiln's own use.
    static const detail::rank_group& group() { return detail::mpi_ranks::world(); }
};

}  // namespace kiln
