executable(
  'networks',
  'small_networks.cpp',
  'large_networks.cpp',
  'sweep.cpp',
  'real_time.cpp',
  'whole_job.cpp',
  dependencies: [
    kiln_dep,
    dependency('benchmark', include_type: 'system'),
    cpp.find_library('benchmark_main'),
  ],
)
