name: notice-board
dataset: events.jsonl
candidate:
  browser: flow.py:post_notice
  mode: ${MODE:-dry-run}
  base_url: ${BOARD_URL:-http://127.0.0.1:8770}
  allow: POST /login
  submit: POST /posts
  action_timeout: ${WAIT:-10}
  recording: recording.json
  selectors:
    user: input[name="user"]
    password: input[type="password"]
    sign_in: role=button[name="Sign in"]
    notice: role=textbox[name="Your notice"]
    post: role=button[name="Post"]
  fixtures:
    fixtures/login.html: {url: /login, selectors: [user, password, sign_in]}
    fixtures/board.html: {url: /, selectors: [notice, post]}
  live:
    allow_hosts: [127.0.0.1]
    verify: flow.py:is_posted
    pace: 0.5
    max_actions: 2
checks:
  - {contains: "{{ expected }}", path: submit.body.text, name: says_when}
  - {max_length: 140, path: submit.body.text, gate: true}
