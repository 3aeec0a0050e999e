import { discounted, format } from "../packages/money/money.js";

const PRICE = 450;

export const total = (cups) => format(discounted(cups * PRICE, cups >= 10 ? 10 : 0));
