# The four lanes on GitLab. In the project's CI/CD variables, set GATEWRIGHT_SOURCE to
# git+https://HOST/PATH@COMMIT, and the models' keys as masked variables.
# A job's token cannot push by default, so set GATEWRIGHT_DB to a PostgreSQL URL for the record
# of stable windows and of test-split uses.
.gatewright:
  image: python:3.12
  variables:
    GIT_DEPTH: "0"
  before_script:
    - python -m pip install "gatewright[postgres] @ ${GATEWRIGHT_SOURCE:?set it in the CI/CD variables}"
  artifacts:
    when: always
    paths: [.gatewright/ci/]
    reports:
      junit: .gatewright/ci/*/junit.xml

evaluation-static:
  extends: .gatewright
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event" || $CI_PIPELINE_SOURCE == "push"
  script:
    - gatewright ci --lane static

# For a fork too: if its change reaches a suite, Gatewright refuses to pay, and the job fails.
evaluation-smoke:
  extends: .gatewright
  interruptible: true
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  script:
    - gatewright ci --lane smoke --fail-on-regression when-stable

evaluation-nightly:
  extends: .gatewright
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule" && $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  script:
    - gatewright ci --lane nightly --fail-on-regression when-stable

evaluation-promotion:
  extends: .gatewright
  resource_group: evaluation-promotion
  rules:
    - if: $CI_PIPELINE_SOURCE == "web"
      when: manual
  script:
    - gatewright ci --lane promotion
