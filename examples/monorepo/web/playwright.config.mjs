import { execSync } from "node:child_process";

export default {
  testDir: "e2e",
  timeout: 120_000,
  expect: { timeout: 15_000 },
  reporter: [["list"], ["junit", { outputFile: "junit.xml" }]],
  use: {
    launchOptions: { executablePath: execSync("command -v chromium").toString().trim() },
    screenshot: "only-on-failure",
    video: "retain-on-failure",
    trace: "retain-on-failure",
  },
};
