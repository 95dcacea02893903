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

install_subdir(
  'src/csed',
  install_dir: py.get_install_dir(),
  install_tag: 'python-runtime',
  exclude_files: ['_core.pyx', '_sampler.pyx', 'io/magphys/_text.pyx'],
  exclude_directories: ['_kernel', '_avx2', '_avx512'],
)
