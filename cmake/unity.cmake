# Compiles each target's sources a folder at a time. Most of a small file's time goes into the
# standard library's templates, so this halves a build and makes clang-tidy five times as fast. In
# return, names that are private to a file must differ within its folder.

set(files_per_unit_max 12)

function(compile_by_folder target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  # A unit names its files by absolute paths, which would end up in the programs.
  target_compile_options(${target} PRIVATE -fmacro-prefix-map=${PROJECT_SOURCE_DIR}/=)
  get_target_property(home ${target} SOURCE_DIR)
  get_target_property(sources ${target} SOURCES)
  list(FILTER sources INCLUDE REGEX "\\.cc$")
  foreach(source IN LISTS sources)
    cmake_path(ABSOLUTE_PATH source BASE_DIRECTORY ${home} NORMALIZE OUTPUT_VARIABLE path)
    if(NOT EXISTS ${path})
      continue() # It is generated.
    endif()
    cmake_path(RELATIVE_PATH path BASE_DIRECTORY ${PROJECT_SOURCE_DIR} OUTPUT_VARIABLE folder)
    cmake_path(GET folder PARENT_PATH folder)
    string(MAKE_C_IDENTIFIER ${target}_${folder} folder)
    math(EXPR unit "(${count_${folder}} + 0) / ${files_per_unit_max}")
    math(EXPR count_${folder} "(${count_${folder}} + 0) + 1")
    set_source_files_properties(${path} TARGET_DIRECTORY ${target}
                                PROPERTIES UNITY_GROUP ${folder}_${unit})
  endforeach()
endfunction()

# Applies that to every target in the folder and below it.
function(compile_all_by_folder folder)
  get_directory_property(targets DIRECTORY ${folder} BUILDSYSTEM_TARGETS)
  foreach(target IN LISTS targets)
    get_target_property(type ${target} TYPE)
    if(type MATCHES "^(EXECUTABLE|STATIC_LIBRARY)$")
      compile_by_folder(${target})
    endif()
  endforeach()
  get_directory_property(folders DIRECTORY ${folder} SUBDIRECTORIES)
  foreach(inner IN LISTS folders)
    compile_all_by_folder(${inner})
  endforeach()
endfunction()
