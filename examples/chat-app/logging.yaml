# Every tool call is logged, once and in order.
name: chat-logging
dataset:
  - {input: Is it cold in Oslo?, expected: [weather]}
  - {input: Change 10 USD to EUR and show my balance., expected: [convert, balance]}
  - {input: Track order 9. What is 6 * 7? Get me a human., expected: [order_status, calculator, handoff]}
  - {input: Tell me a joke., expected: []}
candidate:
  python: tool_log.py:called_and_logged
checks:
  - {equals: "{{ expected }}", path: called, name: called}
  - {equals: "{{ expected }}", path: logged, name: logged}
