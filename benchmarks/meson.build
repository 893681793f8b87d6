benchmark_deps = [dependency('benchmark', include_type: 'system'), cpp.find_library('benchmark_main')]
executable(
  'networks',
  'small_networks.cpp',
  'large_networks.cpp',
  'sweep.cpp',
  'real_time.cpp',
  'whole_job.cpp',
  dependencies: [kiln_dep, benchmark_deps],
)
executable('ranks', 'ranks.cpp', dependencies: kiln_mpi_dep, build_by_default: false)
if has_cuda
  executable(
    'cuda',
    'cuda.cu',
    dependencies: [kiln_cuda_dep, benchmark_deps],
    override_options: cuda_options,
    build_by_default: false,
  )
endif
