"""People in the loop: a queue of answers, their decisions, and what is made of those."""
