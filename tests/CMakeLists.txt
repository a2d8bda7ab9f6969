pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

# The AVX-512 source with SIMDe's emulation, so that it is tested on any CPU.
# That lets signed bytes wrap, and rotates words with shifts of up to 64, which UBSan would stop.
add_vector_kernels(avx512_emulated -DISA_AVX512 -fwrapv -fno-sanitize=shift)

# The whole program, but with a wall clock and a size of disk that a test can set.
add_executable(clickroll_clocked file_clock.c file_quota.c ${program_sources})
target_link_libraries(clickroll_clocked PRIVATE http PkgConfig::CURL)
target_link_options(clickroll_clocked PRIVATE -Wl,--wrap=pwrite)

file(GLOB_RECURSE test_sources CONFIGURE_DEPENDS test_*.c)
foreach(source ${test_sources})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE query ingest PkgConfig::CMOCKA PkgConfig::JANSSON)
  add_test(NAME ${name} COMMAND ${name})
endforeach()
target_link_libraries(test_kernels PRIVATE kernels_avx512_emulated)
target_link_libraries(test_gzip PRIVATE PkgConfig::ZLIB)
set(world_sources faults/disk.c faults/world.c faults/world_check.c faults/world_plan.c
    faults/world_ids.c faults/world_profiles.c)
target_sources(test_crashes PRIVATE ${world_sources})
target_sources(test_merged_day_crashes PRIVATE ${world_sources})
target_sources(test_click_crashes PRIVATE faults/disk.c faults/click_world.c faults/click_checks.c)
target_sources(test_journal_reader PRIVATE faults/disk.c)
target_sources(test_races PRIVATE ${world_sources} faults/turns.c)

# Only tools/fuzz can link it; in other builds it is there for the linter.
file(GLOB fuzz_sources CONFIGURE_DEPENDS fuzz/*.c)
add_executable(fuzz EXCLUDE_FROM_ALL ${fuzz_sources} faults/disk.c)
target_link_libraries(fuzz PRIVATE http PkgConfig::JANSSON -fsanitize=fuzzer)
