"""What each command does, and what it prints. `monitor.cli` imports one only when it is called."""
