"""Arguments in, messages out. Heavy imports wait until a command runs."""
