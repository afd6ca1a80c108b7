"""All that a robot needs to run a policy."""
