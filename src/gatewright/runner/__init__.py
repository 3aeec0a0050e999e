"""Turns cases into trials: scheduling, deadlines, retries, the budget and grading."""
