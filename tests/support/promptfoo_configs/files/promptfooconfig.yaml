prompts: [file://prompts.txt, file://chat.json]
providers: [file://providers.yaml]
defaultTest: file://defaults.yaml
tests:
  - file://sheet.csv
  - file://more*.yaml
  - rows.jsonl
  - file://nested/tests.yaml
  - {vars: {say: "file://story.txt"}, assert: [{type: contains, value: "file://story.txt"}]}
