"""Model providers: where each is reached, and the wire format that it speaks."""
