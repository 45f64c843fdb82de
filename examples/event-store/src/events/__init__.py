"""An event store with a hot tier and an archive."""
