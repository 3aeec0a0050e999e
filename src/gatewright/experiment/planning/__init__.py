"""All that is settled before the first call: the cases, the arms, the rules and the cost."""
