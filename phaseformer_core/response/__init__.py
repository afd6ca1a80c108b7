"""How a robot answers its commands: one model, fitted once, for training and the control step."""
