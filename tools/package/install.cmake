# What `cmake --install` installs, and what `cpack -G DEB` adds to it.
include(GNUInstallDirs)
set(here ${CMAKE_CURRENT_LIST_DIR})

install(TARGETS clickroll)
install(FILES README.md CONTRIBUTING.md NOTICES.md TYPE DOC)
install(DIRECTORY docs deploy TYPE DOC)
install(FILES ${here}/completion.bash RENAME clickroll
        DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)

if(NOT CMAKE_CROSSCOMPILING AND NOT CLICKROLL_SANITIZE)
  add_custom_command(OUTPUT clickroll.1.gz DEPENDS clickroll ${here}/man-page
    COMMAND ${here}/man-page $<TARGET_FILE:clickroll> clickroll.1.gz)
  add_custom_target(man_page ALL DEPENDS clickroll.1.gz)
  install(FILES ${PROJECT_BINARY_DIR}/clickroll.1.gz DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
endif()

# The package's config and service lie outside any prefix, so a plain install leaves them in deploy/.
install(FILES deploy/bots.txt DESTINATION /etc/clickroll COMPONENT system EXCLUDE_FROM_ALL)
install(FILES deploy/config.json DESTINATION /usr/share/clickroll COMPONENT system EXCLUDE_FROM_ALL)
install(FILES deploy/clickroll.service DESTINATION /lib/systemd/system
        COMPONENT system EXCLUDE_FROM_ALL)
install(FILES NOTICES.md TYPE DOC RENAME copyright COMPONENT system EXCLUDE_FROM_ALL)
set(CPACK_INSTALL_CMAKE_PROJECTS ${PROJECT_BINARY_DIR} clickroll Unspecified /
                                 ${PROJECT_BINARY_DIR} clickroll system /)

set(CPACK_PRE_BUILD_SCRIPTS ${here}/modes.cmake)
set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The clickroll project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "columnar serving store for ad-click rollups")
set(CPACK_PACKAGE_DESCRIPTION "It keeps per-minute totals of ad clicks, and answers exact count and
top-N queries over HTTP. It comes with a dashboard, and with tools that
take raw clicks to an invoice.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION database)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "passwd, tzdata")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS ca-certificates)
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${here}/conffiles ${here}/postinst ${here}/prerm
                                       ${here}/postrm)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
include(CPack)
