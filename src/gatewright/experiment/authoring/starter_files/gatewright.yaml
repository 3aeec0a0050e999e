name: ticket-router
dataset: gatewright_cases.csv

# The version in production.
baseline:
  python: gatewright_app.py:route_v1

# The version that you want to release. It can be a model, too:
#   model: openai/gpt-5.4-mini
#   prompt: "Reply with billing, delivery or account: {{ input }}"
candidate:
  python: gatewright_app.py:route_v2

checks:
  - equals                        # with no argument: the case's `expected`
  - {max_length: 20, gate: true}  # a gate must hold for every answer
