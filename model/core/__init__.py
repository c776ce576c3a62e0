"""What every other room builds on: boxes, crops, Fourier transforms, devices and settings."""
