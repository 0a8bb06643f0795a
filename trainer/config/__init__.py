"""From a YAML file and flags to checked settings."""
