"""The assistant in production: answers with the article that shares most words with the question."""

import re

from help_centre import ARTICLES


def words(text):
    return set(re.findall(r"\w+", text.lower()))


def answer(question):
    asked = words(question)
    return max(ARTICLES, key=lambda article: len(asked & words(f"{article.title} {article.body}"))).body
