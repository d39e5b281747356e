"""Market prices: their files, history, calendars, and the contest against the random walk."""
