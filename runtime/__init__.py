"""What a tracker needs to run, with NumPy alone."""
