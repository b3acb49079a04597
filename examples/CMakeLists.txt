find_package(Boost 1.81 CONFIG REQUIRED)

brood_programs(examples . Boost::headers)
