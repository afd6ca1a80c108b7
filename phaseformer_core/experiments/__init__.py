"""The paper's studies, the baseline methods, and timing against other runtimes."""
