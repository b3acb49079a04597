brood_programs(bench .)
