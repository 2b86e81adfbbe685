"""What outlives the process: people, alerts and tokens in SQL, and the watchlist index built from them."""
