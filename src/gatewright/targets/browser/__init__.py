"""`browser: flow.py:function`: a Playwright flow, whose every request passes a gateway."""
