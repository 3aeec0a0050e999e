prompts: ["{{ say }}"]
providers: [echo]
defaultTest:
  options:
    provider:
      text: {id: "openai:chat:gpt-4o", config: {apiBaseUrl: "{{ env.SERVER }}/v1"}}
      embedding: {id: "openai:embedding:text-embedding-3-small", config: {apiBaseUrl: "{{ env.SERVER }}/v1"}}
tests:
  - {vars: {say: [a, b, c]}, threshold: 0.6, assert: [{type: contains, value: a, weight: 2}, {type: contains, value: b}]}
  - {vars: {say: c}, threshold: 0, assert: [{type: contains, value: a}]}
  - {vars: {say: [a, c]}, assert: [{type: contains, value: a}, {type: contains, value: z, weight: 0}]}
  - {vars: {say: c}, assert: [{type: contains, value: z, weight: 0}]}
  - {vars: {say: c}, threshold: 0.5, assert: [{type: contains, value: c, weight: 0}]}
  - {vars: {say: c}}
  - vars: {say: [a z, z, a]}
    assert:
      - {type: assert-set, threshold: 0.5, assert: [{type: contains, value: a}, {type: contains, value: b}]}
      - {type: contains, value: z, metric: ending}
  - {vars: {say: [abc, abcdefgh]}, threshold: 0.5, assert: [{type: not-javascript, value: output.length / 10}]}
  - {vars: {say: [GRADE-yes-9, GRADE-no-9, GRADE-none-3, GRADE-none-0, GRADE-junk-0]}, assert: [{type: llm-rubric, value: Is kind}]}
  - {vars: {say: [GRADE-yes-9, GRADE-yes-3, GRADE-no-9]}, assert: [{type: llm-rubric, value: Is kind, threshold: 0.5}]}
  - {vars: {say: [GRADE-yes-9, GRADE-no-1, GRADE-junk-0]}, assert: [{type: not-llm-rubric, value: Is kind}]}
  - vars: {say: [GRADE-no-4, GRADE-yes-1]}
    threshold: 0.7
    assert: [{type: llm-rubric, value: Is kind, rubricPrompt: "Grade {{ output }} by {{ rubric }}"}, {type: contains, value: GRADE}]
  - {vars: {say: [silent, enlists, puppy]}, assert: [{type: similar, value: listen, threshold: 0.99}]}
  - {vars: {say: [silent, puppy]}, assert: [{type: not-similar, value: [zzz, listen]}]}
  - {vars: {say: a}, options: {prefix: "<", suffix: ">"}, assert: [{type: equals, value: <a>}]}
  - {vars: {say: a}, providerOutput: given, assert: [{type: equals, value: given}]}
scenarios:
  - config: [{vars: {say: one}}, {vars: {say: two}}]
    tests: [{assert: [{type: contains, value: w}]}]
