if is_disabler(kiln_mpi_dep)
  subdir_done()
endif

mpi_tests = [
  executable(
    'ranks_test',
    'ranks_test.cpp',
    '../support/main.cpp',
    include_directories: '..',
    dependencies: [kiln_mpi_dep, test_deps],
    override_options: ['optimization=1'],
  ),
  executable('lost_rank', 'lost_rank.cpp', dependencies: kiln_mpi_dep, override_options: ['optimization=0']),
]
test(
  'mpi',
  python,
  args: [files('mpirun_test.py'), mpi_tests],
  env: {'PYTHONPATH': meson.project_source_root() / 'tests'},
  timeout: 600,
  is_parallel: false,
)
