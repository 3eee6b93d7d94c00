hlive_unit_test(live_test.c hlive_relay hlive_player_support)
hlive_unit_test(late_code_test.c hlive_relay hlive_player_support)
hlive_unit_test(callees_test.c hlive_relay)
hlive_unit_test(sieve_test.c hlive_relay)
