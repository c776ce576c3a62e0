"""The `plus` recipe's tracker: a regularised filter, a colour model, and trust in each frame."""
