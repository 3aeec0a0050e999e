# The gateway sends each message to the right tools, on the right services.
name: chat-routing
dataset:
  - {input: Is it cold in Oslo?, expected: [forecasts], metadata: {tool: [weather]}}
  - {input: Change 10 USD to EUR., expected: [finance], metadata: {tool: [convert]}}
  - {input: What is 6 * 7?, expected: [maths], metadata: {tool: [calculator]}}
  - {input: Where is order 1200?, expected: [shop], metadata: {tool: [order_status]}}
  - {input: Show my balance., expected: [finance], metadata: {tool: [balance]}}
  - {input: Get me a human., expected: [support], metadata: {tool: [handoff]}}
  - {input: Track order 7. Is Lima warm?, expected: [shop, forecasts], metadata: {tool: [order_status, weather]}}
  - {input: Tell me a joke., expected: [], metadata: {tool: []}}
candidate:
  http: ${BASE_URL:-http://127.0.0.1:8400}/gateway
  headers: {Authorization: "Bearer ${DEMO_TOKEN:-example-demo}"}
  body: {message: "{{ input }}"}
  read: {tools: tools}
checks:
  - tools: "{{ metadata.tool }}"
  - {equals: "{{ expected }}", path: services}
