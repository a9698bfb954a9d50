ctxvc_test(transcript
           SOURCES agents_test.cc faults_test.cc formats_test.cc growth_test.cc real_data_test.cc
           LIBRARIES ctxvc_messages)
