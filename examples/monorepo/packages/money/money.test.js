const { discounted, format } = require("./money");

describe("money", () => {
  test("has two decimals", () => expect(format(1250)).toBe("$12.50"));
  test("rounds a discount to the cent", () => expect(discounted(999, 10)).toBe(899));
});
