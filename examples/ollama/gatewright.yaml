# Ollama is expected at http://localhost:11434/v1; `base_url` names another address.
name: capitals-ollama
dataset: ../capitals.jsonl
baseline:
  model: ollama/smollm2:135m
  system: Answer briefly.
  params: {temperature: 0, max_tokens: 20}
  allow_truncated: true # the limit is deliberate, so score the answers that it cuts
  price: {input: 0, output: 0}
candidate:
  model: ollama/smollm2:360m
  system: Answer briefly.
  params: {temperature: 0, max_tokens: 20}
  allow_truncated: true
  price: {input: 0, output: 0}
checks:
  - contains
concurrency: 2
timeout: 120
