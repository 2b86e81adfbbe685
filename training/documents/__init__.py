"""Identity documents as references: mock documents, the network that cleans their portraits, and their figures."""
