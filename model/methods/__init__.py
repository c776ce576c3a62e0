"""The methods: each one's settings, networks, tracking loop, efforts and stages."""
