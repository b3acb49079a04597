brood_programs(examples .)
