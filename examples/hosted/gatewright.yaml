# Does a stricter prompt get the bare answer? Reads OPENAI_API_KEY, and makes 120 short, paid calls.
name: capitals-hosted
dataset: ../capitals.jsonl
baseline:
  model: openai/gpt-5.4-mini
  system: Answer briefly.
candidate:
  model: openai/gpt-5.4-mini
  system: Reply with the city's name alone, without punctuation or formatting.
checks:
  - contains
  - equals
