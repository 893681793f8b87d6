#pragma once

#include <cstdio>
#include <string_view>

#include <kiln/kiln.hpp>
#ifdef __CUDACC__
#include <kiln/cuda.hpp>
#elif defined(EXAMPLE_MPI)
#include <kiln/mpi.hpp>
#endif

/// For --device cuda and for --ranks, examples/run compiles the same source another way.
namespace example {

#ifdef __CUDACC__
using device = kiln::on_cuda<>;
inline constexpr std::string_view device_name = "cuda";
inline constexpr int ranks = 1;
#elif defined(EXAMPLE_MPI)
using device = kiln::on_mpi;
inline constexpr std::string_view device_name = "cpu";
inline const int ranks = device::ranks();
/// So that the examples need not ask before they print.
inline const bool is_silenced = device::rank() > 0 && std::freopen("/dev/null", "w", stdout) != nullptr;
#else
using device = kiln::on_cpu;
inline constexpr std::string_view device_name = "cpu";
inline constexpr int ranks = 1;
#endif

}  // namespace example
