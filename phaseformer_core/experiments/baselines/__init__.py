"""Published methods to compare with. They share the trainer and the controller, but need torch."""
