executable(
  'networks',
  'small_networks.cpp',
  dependencies: [
    kiln_dep,
    dependency('benchmark', include_type: 'system'),
    meson.get_compiler('cpp').find_library('benchmark_main'),
  ],
)
