"""The default method: a compact network, a regularised filter and a colour model."""
