name: chat-load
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
checks:
  - tools: "{{ metadata.tool }}"
  - contains
  # To have Claude Haiku on Bedrock grade each answer too:
  # - judge: relevance
  #   model: bedrock/us.anthropic.claude-haiku-4-5-20251001-v1:0
gates: {accepted: 0.95}
load:
  users: {count: 10, setup: users.py:create, teardown: users.py:remove}
  preflight: {health: "${BASE_URL:-http://127.0.0.1:8400}/health"}
  tools: [weather, convert, calculator, order_status, balance, handoff]
  phases:
    - {name: simple, where: {difficulty: simple}, batch: 10, pause: "${PAUSE:-3}"}
    - {name: complex, where: {difficulty: complex}, batch: 5, pause: "${PAUSE:-8}"}
