"""What every other package stands on: errors, files, the schema, metrics, settings, the cache and workers."""
