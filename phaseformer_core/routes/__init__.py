"""From demonstrations to the routes that they teach: ways, waits, corrections and tracks."""
