"""The assistant's tools. Each takes what the router found in a message, and returns a sentence."""

import operator

CELSIUS = {
    "Oslo": 4, "Lima": 19, "Cairo": 31, "Tokyo": 16, "Nairobi": 24,
    "Dublin": 11, "Sydney": 22, "Toronto": 7, "Mumbai": 33,
}  # fmt: skip
PER_DOLLAR = {"EUR": 0.9, "GBP": 0.8, "JPY": 150}
ORDER_STATES = ["packed", "shipped", "delivered"]
OPERATORS = {"+": operator.add, "-": operator.sub, "*": operator.mul}


def weather(account, city):
    return f"It is {CELSIUS[city.title()]} degrees in {city.title()}."


def convert(account, dollars, currency):
    return f"{dollars} USD is {int(dollars) * PER_DOLLAR[currency.upper()]:.2f} {currency.upper()}."


def calculator(account, left, sign, right):
    return f"{left} {sign} {right} = {OPERATORS[sign](int(left), int(right))}."


def order_status(account, number):
    return f"Order {number} is {ORDER_STATES[int(number) % 3]}."


def balance(account):
    return f"Your balance is {account.credits} credits."


def handoff(account):
    return "A colleague will take over shortly."
