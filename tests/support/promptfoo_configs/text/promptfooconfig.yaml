description: Text assertions
prompts: ["Repeat: {{ say }}"]
providers:
  - id: openai:chat:gpt-4o-mini
    config: {apiBaseUrl: "{{ env.SERVER }}/v1", temperature: 0.5}
assertionTemplates:
  polite: {type: not-icontains, value: stupid}
defaultTest:
  assert: [{$ref: "#/assertionTemplates/polite"}]
tests:
  - {vars: {say: [Paris, "Paris ", paris, STUPID Paris]}, assert: [{type: equals, value: Paris}]}
  - {vars: {say: ['{"b": 1.0, "a": [2]}', '{"b": true, "a": [2]}', "no"]}, assert: [{type: equals, value: {a: [2], b: 1}}]}
  - {vars: {say: ["It is 42", "It is 24"]}, assert: [{type: contains, value: 42}]}
  - {vars: {say: [red fox, blue fox], wanted: red}, assert: [{type: contains, value: "{{ wanted }}"}]}
  - {vars: {say: [Straße, STRASSE]}, assert: [{type: icontains, value: strasse}]}
  - {vars: {say: [a b, a, c]}, assert: [{type: contains-all, value: [a, b]}]}
  - {vars: {say: [a b, a, c]}, assert: [{type: not-contains-all, value: "a, b"}]}
  - {vars: {say: [A, c]}, assert: [{type: icontains-any, value: [a, b]}]}
  - {vars: {say: [Hi you, " Hi", hi]}, assert: [{type: starts-with, value: Hi}]}
  - {vars: {say: ["12", "١٢", "12\n\n"]}, assert: [{type: regex, value: '^\d+$'}]}
  - {vars: {say: [é, e]}, assert: [{type: not-regex, value: '(?<letter>\w)[^]*'}]}
  - {vars: {say: [order-17, order-x]}, assert: [{type: regex, value: "^order-[0-9]+"}]}
  - {vars: {say: [a]}, assert: [{type: not-regex, value: "(?i)b"}]}
  - {vars: {say: ['{"a": 1}', "{a: 1}", "null"]}, assert: [{type: is-json}]}
  - vars: {say: ['So {"a": 1}.', "So {a: 2}", 'So {"a": "x"} {"a": 3}', "So [1]", '{"a": 1', '{"b": {"a": 1}}']}
    assert: [{type: contains-json, value: {required: [a], properties: {a: {type: number}}}}]
  - {vars: {say: [kitten, dog]}, assert: [{type: levenshtein, value: sitting, threshold: 3}]}
  - {vars: {say: [quick, slow]}, assert: [{type: latency, threshold: 2500}]}
  - {vars: {say: [cheap, costly]}, assert: [{type: cost, threshold: 0.001}]}
