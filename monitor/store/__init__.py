"""What outlives the process: people, the watchlist, alerts, history and tokens in SQL, and evidence in files."""
