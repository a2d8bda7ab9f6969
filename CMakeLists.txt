cmake_minimum_required(VERSION 3.19)
project(clickroll VERSION 0.2.0 LANGUAGES C)

option(CLICKROLL_WERROR "Treat warnings as errors" OFF)
set(CLICKROLL_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "The kind of build" FORCE)
endif()
# Assertions stay on: they are off the hot paths, and a wrong count is worse than a stop.
set(CMAKE_C_FLAGS_RELEASE "-O3 -g")
set(CMAKE_C_STANDARD 11)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

include_directories(${PROJECT_SOURCE_DIR})
add_compile_definitions(_GNU_SOURCE CLICKROLL_VERSION="${PROJECT_VERSION}")
add_compile_options(-Wall -Wextra -Wshadow -Wconversion -Wno-psabi)
if(CLICKROLL_WERROR)
  add_compile_options(-Werror)
endif()
if(CLICKROLL_SANITIZE)
  set(CMAKE_C_FLAGS_RELEASE "-O1 -g -fno-omit-frame-pointer")
  add_compile_options(-fsanitize=${CLICKROLL_SANITIZE} -fno-sanitize-recover=all)
  add_link_options(-fsanitize=${CLICKROLL_SANITIZE})
endif()

# Small functions are called across files in every hot loop.
include(CheckIPOSupported)
check_ipo_supported(RESULT has_lto)
if(has_lto AND NOT CLICKROLL_SANITIZE AND NOT CLICKROLL_WERROR)
  set(CMAKE_INTERPROCEDURAL_OPTIMIZATION_RELEASE ON)
endif()

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(roaring CONFIG REQUIRED)
find_path(SIMDE_INCLUDE_DIR simde/x86/avx2.h REQUIRED)
include_directories(SYSTEM ${SIMDE_INCLUDE_DIR})
find_file(CHART_JS chart.min.js PATHS /usr/share/javascript/chart.js REQUIRED
          DOC "Chart.js 3, as Debian's libjs-chart.js has it")
pkg_check_modules(CRYPTO REQUIRED IMPORTED_TARGET libcrypto)
pkg_check_modules(CURL REQUIRED IMPORTED_TARGET libcurl)
pkg_check_modules(ISAL REQUIRED IMPORTED_TARGET libisal)
pkg_check_modules(EVENT REQUIRED IMPORTED_TARGET libevent libevent_pthreads)
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)
pkg_check_modules(LZ4 REQUIRED IMPORTED_TARGET liblz4)
pkg_check_modules(PCRE2 REQUIRED IMPORTED_TARGET libpcre2-8)
pkg_check_modules(RDKAFKA REQUIRED IMPORTED_TARGET rdkafka)
pkg_check_modules(UTF8PROC REQUIRED IMPORTED_TARGET libutf8proc)
pkg_check_modules(XXHASH REQUIRED IMPORTED_TARGET libxxhash)
pkg_check_modules(ZLIB REQUIRED IMPORTED_TARGET zlib)

# A layer is a folder. It uses only the layers below it, which tools/lint checks.
function(add_layer name folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} ${folder}/*.c)
  if(name STREQUAL "storage")
    list(FILTER sources EXCLUDE REGEX "^storage/(base|kernels)/")
  endif()
  add_library(${name} STATIC ${sources})
  target_link_libraries(${name} PUBLIC ${ARGN})
endfunction()

# The one vector source, built for an ISA with the compiler flags that follow.
function(add_vector_kernels isa)
  add_library(kernels_${isa} OBJECT ${PROJECT_SOURCE_DIR}/storage/kernels/vector.c)
  set_target_properties(kernels_${isa} PROPERTIES INTERPROCEDURAL_OPTIMIZATION_RELEASE OFF)
  target_compile_options(kernels_${isa} PRIVATE -DISA=${isa} ${ARGN})
endfunction()

add_layer(base storage/base Threads::Threads PkgConfig::CRYPTO PkgConfig::ISAL PkgConfig::LZ4
          PkgConfig::UTF8PROC PkgConfig::XXHASH)

add_library(kernels STATIC storage/kernels/choose.c storage/kernels/scalar.c)
target_link_libraries(kernels PUBLIC base)
set_source_files_properties(storage/kernels/scalar.c PROPERTIES COMPILE_OPTIONS -fno-tree-vectorize)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set(avx2_flags -mavx2 -mbmi -mbmi2 -mpopcnt)
  add_vector_kernels(avx2 ${avx2_flags})
  add_vector_kernels(avx512 ${avx2_flags} -DISA_AVX512 -mavx512f -mavx512bw -mavx512dq -mavx512vl
                     -mavx512vbmi -mavx512vbmi2)
  target_link_libraries(kernels PRIVATE kernels_avx2 kernels_avx512)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  add_vector_kernels(neon)
  target_link_libraries(kernels PRIVATE kernels_neon)
endif()

add_layer(storage storage kernels roaring::roaring PkgConfig::CRYPTO)
add_layer(query query storage)
add_layer(ingest ingest storage PkgConfig::ZLIB PkgConfig::PCRE2 PkgConfig::RDKAFKA)
add_layer(http http query ingest PkgConfig::CRYPTO PkgConfig::EVENT PkgConfig::JANSSON)

configure_file(http/openapi.json openapi.json @ONLY)
file(GLOB assets CONFIGURE_DEPENDS http/web/*)
configure_file(${CHART_JS} chart.min.js COPYONLY)
list(APPEND assets ${PROJECT_BINARY_DIR}/chart.min.js ${PROJECT_BINARY_DIR}/openapi.json)
add_custom_command(OUTPUT assets.c DEPENDS ${assets} tools/embed.cmake VERBATIM
  COMMAND ${CMAKE_COMMAND} -DOUTPUT=assets.c "-DFILES=${assets}" -P ${PROJECT_SOURCE_DIR}/tools/embed.cmake)
target_sources(http PRIVATE assets.c)

file(GLOB_RECURSE program_sources CONFIGURE_DEPENDS tools/clickroll/*.c)
add_executable(clickroll ${program_sources})
target_link_libraries(clickroll PRIVATE http PkgConfig::CURL)

include(tools/package/install.cmake)

add_executable(gen EXCLUDE_FROM_ALL bench/gen.c)
target_link_libraries(gen PRIVATE m)
add_executable(driver EXCLUDE_FROM_ALL bench/driver.c)
add_executable(click_driver EXCLUDE_FROM_ALL bench/click_driver.c)
add_executable(click_gen EXCLUDE_FROM_ALL bench/click_gen.c)
target_link_libraries(click_gen PRIVATE PkgConfig::CRYPTO)
add_executable(floor EXCLUDE_FROM_ALL bench/floor.c)
target_link_libraries(floor PRIVATE http)

option(CLICKROLL_TESTS "Build the unit tests, which need cmocka" OFF)
if(CLICKROLL_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
