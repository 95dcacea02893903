project(
  'csed',
  'c',
  'cython',
  meson_version: '>=1.1',
  default_options: ['buildtype=release', 'c_std=gnu11'],
)

py = import('python').find_installation(pure: false)
libm = meson.get_compiler('c').find_library('m', required: false)
openmp = dependency('openmp', language: 'c', required: get_option('openmp'))

add_project_arguments(
  '-X', 'language_level=3,boundscheck=False,wraparound=False,initializedcheck=False,cdivision=True,cpow=True',
  language: 'cython',
)

add_project_arguments('-fno-math-errno', language: 'c')

# Clusters mix processor generations, so the core is built for each and csed.compiled chooses at run time.
core = {
  'include_directories': include_directories('src/csed'),
  'dependencies': [openmp, libm],
  'install': true,
}
core_sources = {'_core': files('src/csed/_core.pyx'), '_sampler': files('src/csed/_sampler.pyx')}
foreach name, source : core_sources
  py.extension_module(name, source, subdir: 'csed', kwargs: core)
endforeach
if host_machine.cpu_family() == 'x86_64'
  subdir('src/csed/_avx2')
  subdir('src/csed/_avx512')
endif

py.extension_module('_text', 'src/csed/io/magphys/_text.pyx', subdir: 'csed/io/magphys', dependencies: libm, install: true)

# Cython's sources are not installed, nor is what working in the clone may have left beside them.
list_strays = '''
import os
from pathlib import Path
top = Path(os.environ["MESON_SOURCE_ROOT"], "src/csed")
print(*(path.relative_to(top) for path in top.rglob("*") if path.suffix in (".pyx", ".pyc", ".so")))
'''
strays = run_command(py, '-c', list_strays, check: true).stdout().split()
install_subdir(
  'src/csed',
  install_dir: py.get_install_dir(),
  install_tag: 'python-runtime',
  exclude_files: strays,
  exclude_directories: ['_kernel', '_avx2', '_avx512'],
)
