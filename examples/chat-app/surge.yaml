name: chat-surge
dataset: queries.jsonl
candidate:
  http: ${BASE_URL:-http://127.0.0.1:8400}/chat
  headers: {Authorization: "Bearer {{ user.token }}"}
  body: {message: "{{ input }}"}
  read:
    delta: answer_delta.text
    output: answer.text
    tools: thinking.tool
    cost: complete.total_cost_usd
    error: error.message
    done: complete
  keep_alive: true
checks:
  - tools: "{{ metadata.tool }}"
  - contains
load:
  users: {count: 10, setup: users.py:create, teardown: users.py:remove}
  preflight: {health: "${BASE_URL:-http://127.0.0.1:8400}/health"}
  phases:
    - name: steady
      concurrency: 10
      duration: ${DURATION:-30}
      gates: {first_byte_ms.p95: {max: 2000}, routing.exact: 0.99}
    - name: surge
      rate: ${RATE:-200}
      duration: ${DURATION:-30}
      gates: {latency_ms.p95: {max: 8000}, routing.exact: 0.9, quality: 0.95}
