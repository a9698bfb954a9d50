ctxvc_test(backup SOURCES backup_test.cc fixture.cc folders_test.cc restore_test.cc LIBRARIES ctxvc_test_engine)
