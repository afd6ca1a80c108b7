"""What demonstrations show of the objects in them: when each is moved, and how it is symmetric."""
