"""The backtest, its scores and the choice of champion."""
