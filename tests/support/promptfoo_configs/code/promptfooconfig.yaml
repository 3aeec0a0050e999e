prompts: [file://prompt.cjs, "file://functions.py:prompt"]
providers:
  - {id: "file://provider.mjs", config: {mark: "!"}, transform: output.trim()}
  - {id: "file://functions.py", config: {mark: "?"}}
defaultTest:
  assert: [{type: javascript, value: "`${output}`.length > 0", weight: 0.5}]
tests:
  - {vars: {say: [fine, error]}, assert: [{type: javascript, value: "output.endsWith('!')"}]}
  - {vars: {say: [ab, abcdefgh]}, assert: [{type: javascript, value: "const n = output.length; n / 10", threshold: 0.6}]}
  - vars: {say: [a, b], wanted: a}
    assert:
      - type: javascript
        value: |
          console.log("looking");
          return {pass: output.includes(context.vars.wanted), score: 0.1, reason: "looked"};
  - {vars: {say: a}, assert: [{type: not-javascript, value: JSON.parse(output)}]}
  - {vars: {say: a}, assert: [{type: javascript, value: "'true'"}]}
  - {vars: {say: a}, assert: [{type: javascript, value: "({pass: true, reason: 'no score'})"}]}
  - {vars: {say: a}, assert: [{type: javascript, value: "({pass: true, score: 1})"}]}
  - {vars: {say: a}, assert: [{type: python, value: "{'pass': True, 'score': 1}"}]}
  - {vars: {say: a}, assert: [{type: python, value: "json.dumps({'pass_': True, 'score': 0, 'reason': ''})"}]}
  - {vars: {say: a}, assert: [{type: javascript, value: "context.prompt.startsWith('js')"}]}
  - {vars: {say: [a, long one]}, assert: [{type: javascript, value: "file://checks.cjs:short", config: {most: 6}}]}
  - {vars: {say: [a, long one]}, assert: [{type: python, value: "file://functions.py", threshold: 0.5}]}
  - {vars: {say: [a, b]}, assert: [{type: not-python, value: "output.count('a')"}]}
  - {vars: {say: a}, options: {transform: output.toUpperCase()}, assert: [{type: equals, value: JS, transform: "output.slice(0, 2)"}]}
  - {vars: {say: a}, options: {transform: "file://functions.py"}, assert: [{type: contains, value: '{"first":"p"}'}]}
  - {vars: {say: a}, options: {transform: JSON.parse(output)}, assert: [{type: not-contains, value: z}]}
