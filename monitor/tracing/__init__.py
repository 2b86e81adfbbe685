"""Who is behind a face: the watchlist, the search, and the other contributor of a morph. No I/O."""
