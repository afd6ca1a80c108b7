"""Push-T: a round pusher, and a T-shaped block to push onto its outline."""
