import { expect, test } from "vitest";
import { total } from "./cart.mjs";

test("adds up the cups", () => expect(total(2)).toBe("$9.00"));
test("takes a tenth off ten cups", () => expect(total(10)).toBe("$40.50"));
