"""The formats that tracks are written in, each with its own origin and numbering."""
