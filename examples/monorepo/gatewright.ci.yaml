deploy_tag: "deploy-*"

services:
  money:
    paths: [packages/money/]
    tests:
      unit:
        run: npx --no -- jest --reporters=default --reporters=jest-junit --coverage --coverageReporters=lcovonly
        junit: junit.xml
        coverage: coverage/lcov.info

  api:
    paths: [api/]
    needs: [money]
    tests:
      unit:
        run: npx --no -- vitest run cart --reporter=default --reporter=junit --outputFile=junit.xml
        junit: junit.xml
      integration:
        run: npx --no -- vitest run server --reporter=default --reporter=junit --outputFile=junit.xml
        junit: junit.xml

  web:
    paths: [web/]
    needs: [api]
    build: node build.mjs
    tests:
      e2e:
        run: npx --no -- playwright test
        timeout: 300
        requires: {commands: [chromium]}
        junit: junit.xml
        artifacts: test-results/

  reports:
    paths: [reports/]
    tests:
      unit:
        run: pytest --junitxml=junit.xml
        junit: junit.xml
