"""`backtest`: replaying a repo's real commits, to measure the verifier and the engine on them."""
