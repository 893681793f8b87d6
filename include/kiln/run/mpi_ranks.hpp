#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <exception>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <mpi.h>
#include <sched.h>

#include <kiln/core/rank_group.hpp>

namespace kiln::detail {

/// All ranks of the job, on a communicator of kiln's own. A call of MPI that fails ends the job.
class mpi_ranks final : public rank_group {
  public:
    /// It is never destroyed, since MPI may end after static objects have.
    static const mpi_ranks& world() {
        static const mpi_ranks* const only = new mpi_ranks;
        return *only;
    }

    void together(std::string_view what, function_ref<void()> work) const override {
        std::exception_ptr thrown;
        std::string message;
        try {
            work();
        } catch (const std::exception& cause) {
            thrown = std::current_exception();
            message = cause.what();
        } catch (...) {
            thrown = std::current_exception();
            message = "an exception of the program's own";
        }
        const int stray = call_roll(what, thrown != nullptr);
        const auto failed =
            std::find_if(roll_.begin(), roll_.end(), [](const answer& each) { return each.has_failed; });
        const auto culprit = static_cast<int>(failed - roll_.begin());
        if (stray == place_.parts && failed != roll_.end()) broadcast(message, culprit);
        if (thrown) std::rethrow_exception(thrown);
        if (stray < place_.parts)
            fail("rank {} is {}, but rank {} is {}. Every rank must make the same calls of a learner or trainer",
                 place_.part, what, stray, &roll_[static_cast<std::size_t>(stray)].what[0]);
        if (failed != roll_.end()) fail("rank {}: {}", culprit, message);
    }

    void add_up(std::span<float> numbers) const override { add_up_as(MPI_FLOAT, numbers); }
    void add_up(std::span<double> numbers) const override { add_up_as(MPI_DOUBLE, numbers); }
    void take_from_first(std::string& bytes) const override { broadcast(bytes, 0); }

    [[nodiscard]] int threads(int wanted) const override {
        const int offered = resolve_threads(wanted);
        return wanted > 0 || std::getenv("OMP_NUM_THREADS") != nullptr ? offered : std::min(offered, cores_each_);
    }

  private:
    struct answer {
        char what[127];
        bool has_failed;
    };

    mpi_ranks() {
        start_mpi();
        MPI_Comm_dup(MPI_COMM_WORLD, &everyone_);
        MPI_Comm_set_errhandler(everyone_, MPI_ERRORS_ARE_FATAL);
        MPI_Comm_rank(everyone_, &place_.part);
        MPI_Comm_size(everyone_, &place_.parts);
        roll_.resize(static_cast<std::size_t>(place_.parts));
        cores_each_ = share_of_cores();
        int key = 0;  // MPI_Finalize begins by deleting the attributes of MPI_COMM_SELF
        MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, take_leave, &key, nullptr);
        MPI_Comm_set_attr(MPI_COMM_SELF, key, this);
    }

    /// Unless the program has, in which case it also ends it.
    static void start_mpi() {
        int is_started = 0;
        MPI_Initialized(&is_started);
        if (is_started != 0) return;
        int provided = 0;
        MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &provided);
        std::atexit([] {
            int is_over = 0;
            MPI_Finalized(&is_over);
            if (is_over == 0) MPI_Finalize();
        });
    }

    /// A rank that ends goes on answering until all do, so that the others get an error rather than wait for ever.
    static int take_leave(MPI_Comm /*owner*/, int /*key*/, void* ranks, void* /*state*/) {
        const auto& self = *static_cast<const mpi_ranks*>(ranks);
        while (self.call_roll("ending its program", false) < self.place_.parts) {
        }
        return MPI_SUCCESS;
    }

    /// The cores that any rank on this machine may use, over the number of those ranks.
    [[nodiscard]] int share_of_cores() const {
        MPI_Comm machine = MPI_COMM_NULL;
        MPI_Comm_split_type(everyone_, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
        int neighbours = 1;
        MPI_Comm_size(machine, &neighbours);
        cpu_set_t cores{};
        sched_getaffinity(0, sizeof cores, &cores);
        MPI_Allreduce(MPI_IN_PLACE, &cores, sizeof cores, MPI_BYTE, MPI_BOR, machine);
        MPI_Comm_free(&machine);
        return std::max(CPU_COUNT(&cores) / neighbours, 1);
    }

    /// Returns the first rank that is doing something else, or the number of ranks.
    int call_roll(std::string_view what, bool has_failed) const {
        answer own{{}, has_failed};
        what.copy(own.what, sizeof own.what - 1);
        MPI_Allgather(&own, sizeof own, MPI_BYTE, roll_.data(), sizeof own, MPI_BYTE, everyone_);
        const auto differs = [&](const answer& each) { return std::string_view{each.what} != own.what; };
        return static_cast<int>(std::find_if(roll_.begin(), roll_.end(), differs) - roll_.begin());
    }

    /// MPI counts in `int`.
    template <class T, class Call>
    static void in_pieces(std::span<T> all, Call call) {
        constexpr std::size_t most = std::size_t{1} << 26U;
        for (std::size_t first = 0; first < all.size(); first += most)
            call(all.data() + first, static_cast<int>(std::min(most, all.size() - first)));
    }

    template <class Number>
    void add_up_as(MPI_Datatype type, std::span<Number> numbers) const {
        in_pieces(numbers,
                  [&](Number* some, int count) { MPI_Allreduce(MPI_IN_PLACE, some, count, type, MPI_SUM, everyone_); });
    }

    void broadcast(std::string& bytes, int from) const {
        std::uint64_t size = bytes.size();
        MPI_Bcast(&size, 1, MPI_UINT64_T, from, everyone_);
        bytes.resize(size);
        in_pieces(std::span<char>{bytes},
                  [&](char* some, int count) { MPI_Bcast(some, count, MPI_BYTE, from, everyone_); });
    }

    MPI_Comm everyone_ = MPI_COMM_NULL;
    mutable std::vector<answer> roll_;  // [rank]
    int cores_each_ = 1;
};

}  // namespace kiln::detail
