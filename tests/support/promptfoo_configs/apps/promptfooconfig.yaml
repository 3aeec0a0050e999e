prompts: ["Ask: {{ say }}"]
providers:
  - id: http
    config:
      url: "{{ env.SERVER }}/app"
      method: POST
      headers: {Content-Type: application/json}
      body: {question: "{{ prompt }}", user: "{{ user }}"}
      transformResponse: json.answer.question
  - id: https
    config: {url: "{{ env.SERVER }}/app", method: POST, headers: {Content-Type: application/json}, body: '{"question": "{{ prompt }}"}'}
  - exec:sh shout.sh
  - {id: "openai:chat:gpt-4o-mini", config: {apiBaseUrl: "{{ env.SERVER }}/v1", max_tokens: 50}}
defaultTest:
  vars: {user: ada}
tests:
  - {vars: {say: hello}, assert: [{type: equals, value: "Ask: hello"}]}
  - {vars: {say: 'a "b"'}, assert: [{type: icontains, value: 'a "b"'}]}
  - {vars: {say: hello}, assert: [{type: contains, value: '{"question":"Ask'}]}
  - {vars: {say: hello}, assert: [{type: javascript, value: "typeof output === 'object'"}]}
  - {vars: {say: cut off}, assert: [{type: contains, value: cut}]}
