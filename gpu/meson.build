# nvcc is driven by hand: meson's CUDA language looks only on PATH, links the shared runtime, and
# hands nvcc the sanitizer options.
nvcc = find_program('nvcc', dirs: '/usr/local/cuda/bin', required: get_option('cuda'))
have_cuda = nvcc.found()

# CUDA C++ (.cu) and C that calls CUDA. They are built into libcauchy only if have_cuda.
gpu_sources = files('driver.c', 'runtime.c', 'runtime_pool.c')

# Each subdirectory appends to gpu_sources.
subdir('channel')
subdir('fec')
subdir('ldpc')
subdir('turbo')
subdir('crs')

gpu_objects = []
cuda_dep = declare_dependency()
if have_cuda
  paths = import('fs')

  # The nvcc that was found may be a wrapper script, so ask it where its toolkit is.
  settings = run_command(nvcc, '--dryrun', '-E', '-x', 'cu', '/dev/null', check: true).stderr()
  header_args = []
  library_dirs = []
  foreach line : settings.split('\n')
    foreach word : line.replace('"', ' ').split()
      if line.startswith('#$ INCLUDES=') and word.startswith('-I') and word != '-I/usr/include'
        header_args += ['-isystem', word.substring(2)]
      elif line.startswith('#$ LIBRARIES=') and word.startswith('-L')
        library_dirs += word.substring(2)
      endif
    endforeach
  endforeach

  # PTX for the toolkit's oldest GPU runs on all of them; Hopper also gets ready machine code.
  architectures = run_command(nvcc, '--list-gpu-arch', check: true).stdout().split()
  nvcc_args = ['-gencode=arch=@0@,code=@0@'.format(architectures[0]), '-Wno-deprecated-gpu-targets']
  if 'compute_90' in architectures
    nvcc_args += '-gencode=arch=compute_90,code=sm_90'
  endif
  nvcc_args += ['-std=c++17', '-O2', '-Xcompiler=-fPIC,-Wall,-Wextra', '-DCAUCHY_HAVE_CUDA']
  nvcc_args += ['-I' + meson.project_source_root(), '-I' + meson.project_source_root() / 'codec/include']
  if get_option('werror')
    nvcc_args += ['-Werror=all-warnings', '-Xcompiler=-Werror']
  endif
  compile_cuda = generator(
    nvcc,
    arguments: nvcc_args + ['-MD', '-MF', '@DEPFILE@', '-c', '@INPUT@', '-o', '@OUTPUT@'],
    output: '@PLAINNAME@.o',
    depfile: '@PLAINNAME@.d',
  )
  foreach source : gpu_sources
    if paths.name(source).endswith('.cu')
      gpu_objects += compile_cuda.process(source, preserve_path_from: meson.current_source_dir())
    else
      gpu_objects += source
    endif
  endforeach

  # The static runtime loads the driver when it is first needed, so programs start without one.
  cuda_dep = declare_dependency(
    compile_args: ['-DCAUCHY_HAVE_CUDA'] + header_args,
    dependencies: [
      cc.find_library('cudart_static', dirs: library_dirs),
      cc.find_library('dl'),
      cc.find_library('rt'),
    ],
    link_args: '-lstdc++',
  )
endif
