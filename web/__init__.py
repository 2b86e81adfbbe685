"""The dashboard: plain ES modules in `static`, served as they are."""
