# Is the larger model worth it? Two llama.cpp servers; any OpenAI-compatible server will do.
name: capitals-local
dataset: ../capitals.jsonl
baseline:
  model: openai/smollm2-135m
  base_url: ${BASELINE_URL:-http://127.0.0.1:8081/v1}
  system: Answer briefly.
  params: {temperature: 0, max_tokens: 20}
  allow_truncated: true # the limit is deliberate, so score the answers that it cuts
  price: {input: 0, output: 0}
candidate:
  model: openai/smollm2-360m
  base_url: ${CANDIDATE_URL:-http://127.0.0.1:8082/v1}
  system: Answer briefly.
  params: {temperature: 0, max_tokens: 20}
  allow_truncated: true
  price: {input: 0, output: 0}
checks:
  - contains
concurrency: 2
timeout: 120
