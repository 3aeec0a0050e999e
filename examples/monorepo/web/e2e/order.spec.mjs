import { readFileSync } from "node:fs";
import { expect, test } from "@playwright/test";
import { serve } from "../../api/server.mjs";

let shop;
test.beforeAll(async () => (shop = await serve(readFileSync("dist/index.html"))));
test.afterAll(() => shop.close());

test("shows the total of an order", async ({ page }) => {
  await page.goto(shop.url);
  await page.getByLabel("Cups").fill("2");
  await expect(page.getByRole("status")).not.toBeEmpty();
  expect(await page.getByRole("status").textContent()).toBe("$9.00");
});
