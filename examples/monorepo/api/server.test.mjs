import { expect, onTestFinished, test } from "vitest";
import { serve } from "./server.mjs";

test("answers with the total", async () => {
  const { url, close } = await serve();
  onTestFinished(close);
  expect(await (await fetch(`${url}/total?cups=3`)).text()).toBe("$13.50");
});
