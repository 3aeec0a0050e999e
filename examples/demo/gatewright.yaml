name: support-assistant
dataset: cases.jsonl
baseline:
  python: v1.py:answer
  files: [articles.md]
candidate:
  python: v2.py:answer
  files: [articles.md]
checks:
  - {contains: "{{ expected }}", name: states_the_fact}
  - {max_length: 280, name: fits_the_chat_window, gate: true}
