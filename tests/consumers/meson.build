# What programs that are compiled with flags of their own can rely on.
consumer_tests = [
  executable('plain_build', 'plain_build.cpp', dependencies: predict_headers),
  executable('fast_math', 'fast_math_test.cpp', cpp_args: '-ffast-math', include_directories: '..', dependencies: test_deps),
]
foreach program : consumer_tests
  test(program.name(), program, suite: 'library')
endforeach

qemu = find_program('qemu-x86_64', required: false)
if host_machine.cpu_family() == 'x86_64' and qemu.found()
  # The least demanding first: see docs/deployment.md.
  builds = []
  foreach target : [['any', 'x86-64'], ['avx2', 'x86-64-v3'], ['avx512', 'sapphirerapids']]
    builds += static_library(
      'on_' + target[0],
      'one_target.cpp',
      cpp_args: ['-march=' + target[1], '-DFUNCTION=on_' + target[0], '-DKILN_NO_CPU_CHECK'],
      dependencies: predict_headers,
    )
  endforeach
  dispatching = executable('dispatch', 'dispatch.cpp', cpp_args: '-march=x86-64', link_whole: builds)
  checked = executable('checked', 'plain_build.cpp', cpp_args: ['-march=x86-64-v3', '-U_FORTIFY_SOURCE', '-D_FORTIFY_SOURCE=2'], dependencies: predict_headers)
  test('processors', python, args: [files('processors_test.py'), dispatching, checked])
endif
