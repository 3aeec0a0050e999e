prompts: [file://prompt.txt]
providers:
  - id: anthropic:messages:claude-haiku-4-5-20251001
    config: {apiBaseUrl: "{{ env.SERVER }}", max_tokens: 300}
  - id: azure:chat:support
    config: {apiBaseUrl: "{{ env.SERVER }}"}
  - id: ollama:chat:llama3.2:3b
    config: {temperature: 0.1, num_predict: 50}
  - id: openrouter:meta-llama/llama-3.1-8b-instruct:free
    config: {apiBaseUrl: "{{ env.SERVER }}/api/v1"}
tests: file://tests.xlsx
