# The simulated machine takes the place of fs_seam_sources. The fuzzers use it too.
sim_machine = static_library(
  'sim-machine',
  'device.c',
  'dice.c',
  'fiber.c',
  'hardware.c',
  'machine.c',
  'scheduler.c',
  'site.c',
  'trace.c',
  'volume.c',
  dependencies: [fs_core_dep, mock_gpu_dep],
)
sim_wraps = []
foreach function : [
  'buffer_get',
  'buffer_get_for_parity',
  'buffer_pool_free',
  'cauchy_engine_open',
  'cauchy_host_alloc',
  'cauchy_host_free',
]
  sim_wraps += '-Wl,--wrap=' + function
endforeach
sim_machine_dep = declare_dependency(
  link_whole: sim_machine,
  link_args: sim_wraps,
  dependencies: [fs_core_dep, mock_gpu_dep],
)

simulator = executable(
  'simulator',
  'change.c',
  'client.c',
  'main.c',
  'model.c',
  'observe.c',
  'operator.c',
  'session.c',
  'story.c',
  'verify.c',
  'weather.c',
  dependencies: sim_machine_dep,
)

sim_scale = get_option('b_sanitize') == 'none' ? 10 : 1
foreach kind, crashes : { 'plain': 2000, 'sparse': 300, 'exhaustive': 1500 }
  test(
    'simulator-' + kind,
    simulator,
    args: ['--stories', kind, '--crashes', (crashes * sim_scale).to_string()],
    suite: 'simulator',
    timeout: 300,
  )
endforeach
test('simulator-replay', find_program('replay.sh'), args: simulator, suite: 'simulator', timeout: 120)
test(
  'simulator-scenes',
  executable('scenes', 'scenes.c', 'script.c', 'model.c', 'observe.c', dependencies: sim_machine_dep),
  suite: 'simulator',
  timeout: 120,
)
