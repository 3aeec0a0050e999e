# The batch endpoint answers every message, in order.
name: chat-batch
dataset:
  - input: {messages: [What is 2 + 3?]}
    expected: [2 + 3 = 5.]
  - input: {messages: [Where is order 1201?, Is it hot in Cairo?, Tell me a joke.]}
    expected: [Order 1201 is shipped., It is 31 degrees in Cairo., I cannot help with that.]
  - input: {messages: [What is 9 - 4?, What is 9 - 4?]}
    expected: [9 - 4 = 5., 9 - 4 = 5.]
  - input: {messages: []}
    expected: []
candidate:
  http: ${BASE_URL:-http://127.0.0.1:8400}/batch
  headers: {Authorization: "Bearer ${DEMO_TOKEN:-example-demo}"}
  body: {messages: "{{ input.messages }}"}
checks:
  - {equals: "{{ expected }}", path: answers}
